from kos.tools.shapes import BuiltIn

TOOLS: list[BuiltIn] = []
