"""What the tool calls of each chat message changed, so that `kos.undo` can take it back."""
