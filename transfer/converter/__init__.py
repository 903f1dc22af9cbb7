"""A program that turns one document into text. It imports no Django, so that it starts quickly for each file."""
