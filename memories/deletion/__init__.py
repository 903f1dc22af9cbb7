"""What forgetting takes: the selection, its plan, and the preview of that plan."""
