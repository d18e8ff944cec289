"""A run as something to hand out: a web page, a figure or a table. None needs Textual."""

from lutui.export.example import worked_example
from lutui.export.writers import WRITERS

__all__ = ["WRITERS", "worked_example"]
