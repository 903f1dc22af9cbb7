"""What the processes of one instance share through Redis. Nothing here is needed for a right answer."""
