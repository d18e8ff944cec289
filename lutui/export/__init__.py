"""A run as something to hand out: a web page, a figure or a table. None needs Textual."""

from lutui.export.handout import Handout, following
from lutui.export.writers import WRITERS

__all__ = ["WRITERS", "Handout", "following"]
