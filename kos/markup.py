"""Text for the Markdown that tools return."""

import re

from accounts.access import Scope

_MARKUP = re.compile(r"[\\`*\[\]<>]|(?<![^\W_])_|_(?![^\W_])")


def as_text(text: str, longest: int | None = None) -> str:
    """Escapes untrusted text and puts it on one line, so that it cannot open a link, an image or a tag."""
    line = " ".join(text.split())
    if longest and len(line) > longest:
        line = f"{line[: longest - 1].rstrip()}…"
    return _MARKUP.sub(r"\\\g<0>", line)


def in_workspace(scope: Scope, workspace_id: int) -> str:
    """A suffix such as `, in blog` for a result's label. Empty if the request covers only one workspace."""
    name = scope.names.get(workspace_id)
    return f", in {as_text(name)}" if name and len(scope.grants) > 1 else ""
