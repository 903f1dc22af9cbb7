"""The amounts that people tell: what each one is, and what corrects it."""
