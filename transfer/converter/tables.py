"""Writes rows of cells as a Markdown table."""


def as_table(rows: list[list[str]]) -> str:
    """Without its empty rows and columns. The first row is the header."""
    filled = [row for row in rows if any(row)]
    used = sorted({place for row in filled for place, cell in enumerate(row) if cell})
    lines = [[_cell(row[place]) if place < len(row) else "" for place in used] for row in filled]
    if lines:
        lines.insert(1, ["---"] * len(used))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")
