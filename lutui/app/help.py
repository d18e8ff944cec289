"""The dialog that says what a screen means, and every key."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from lutui.app.widgets import ClosesOnce, key_name


class Help(ModalScreen[None], ClosesOnce[None]):
    """A dialog with an explanation, and beside it the screen's keys in groups, and the app's."""

    DEFAULT_CSS = Path(__file__).with_name("help.tcss").read_text(encoding="utf-8")
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (130, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,question_mark,q,f1", "dismiss")]

    def __init__(self, explanation: str | Content, groups: Mapping[str, Sequence[Binding]]) -> None:
        """Keep what to show. A string `explanation` is markup, so it must hold no user's text."""
        super().__init__()
        self._explanation, self._groups = explanation, groups

    def compose(self) -> ComposeResult:
        anywhere = [key for key in self.app.BINDINGS if isinstance(key, Binding) and key.tooltip]
        palette = Binding("ctrl+p", "", "Search all the commands")
        lines = []
        for title, keys in {**self._groups, "Anywhere": [*anywhere, palette]}.items():
            lines.append(Content.styled(title, "bold"))
            for key in keys:
                name = (key_name(key).rjust(7), "bold $text-primary")
                lines.append(Content.assemble(name, "  ", key.tooltip or key.description))
        with VerticalScroll() as box, Container():
            box.border_title, box.border_subtitle = "Help", "↑↓ scroll · esc close"
            yield Static(self._explanation)
            yield Static(Content("\n").join(lines))
