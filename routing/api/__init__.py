"""The REST routes of the protocol and the router."""
