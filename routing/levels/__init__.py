"""The operations of the protocol. Level 1 is `lookup`, level 2 is `recall`, level 3 is `generate`."""
