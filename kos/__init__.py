"""The Knowledge Operating System: the wiki, work in hand, and the tools that act on them and on the world."""
