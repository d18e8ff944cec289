"""A run as something to hand out: a web page, a figure or a table. None needs Textual."""

from lutui.export.example import worked_example
from lutui.export.svg import figure
from lutui.export.tables import latex, markdown
from lutui.export.webpage import page

WRITERS = {".html": page, ".svg": figure, ".md": markdown, ".tex": latex}

__all__ = ["WRITERS", "worked_example"]
