"""The fault benchmark: a mixed load on a scratch deployment whose parts are killed in turn."""
