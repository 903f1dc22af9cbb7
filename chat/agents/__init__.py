"""Turns that use tools: which agent answers, which tools it is offered, and the tool-calling loop."""
