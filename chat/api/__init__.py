"""What the chat page reads and writes beside the turns themselves."""
