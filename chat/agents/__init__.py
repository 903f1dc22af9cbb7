"""Turns that use tools: who answers, what they are offered, and the loop in which they work."""
