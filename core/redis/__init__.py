"""The cache and messages that an instance's processes share through Redis. Answers are correct without it."""
