"""Users, their keys, workspaces, and who may see what."""
