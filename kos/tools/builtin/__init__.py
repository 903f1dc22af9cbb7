"""The built-in tools. Each file lists its own in `TOOLS`."""

from kos.tools.builtin import forgetting, images, memory, web, wiki, work
from kos.tools.types import BuiltIn

BUILT_IN: dict[str, BuiltIn] = {
    tool.name: tool for file in (memory, forgetting, wiki, work, images, web) for tool in file.TOOLS
}
