"""What the tool calls of each chat message changed, so that `kos.effects.undo` can take it back."""
