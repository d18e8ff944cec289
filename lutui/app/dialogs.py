"""The dialogs: questions, choices, and the help that says what a screen means."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, OptionList, Static

from lutui.app.widgets import ClosesOnce, key_name
from lutui.app.worker import tell
from lutui.support.errors import InputError
from lutui.support.text import visible

MOST_CHOICES = 100
TYPABLE = r"[^\x00-\x1f\x7f-\x9f]*"  # the field would send control characters to the terminal


class Suggestion(NamedTuple):
    """An answer that a dialog offers, with a few words on it."""

    value: str
    about: str = ""


Suggestions = Callable[[str], Iterable[Suggestion]]  # for what has been typed so far


def among(choices: Iterable[tuple[str, str]]) -> Suggestions:
    """Suggestions from fixed (value, description) pairs: those whose value has the typed text."""
    every = [Suggestion(*choice) for choice in choices]
    return lambda typed: [choice for choice in every if typed.lower() in choice.value.lower()]


class Ask(ModalScreen[str], ClosesOnce[str]):
    """A dialog that asks for one line of text, and may offer choices as the user types.

    Enter gives the highlighted choice, or else what was typed. `typed` is the text to start with,
    and the choice `current` is highlighted until something is typed.
    """

    DEFAULT_CSS = Path(__file__).with_name("dialogs.tcss").read_text(encoding="utf-8")
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", "Cancel"),
        Binding("down", "highlight('down')", "Next"),
        Binding("up", "highlight('up')", "Previous"),
        Binding("tab", "edit", "Edit"),
    ]

    def __init__(
        self,
        question: str,
        hint: str = "",
        choices: Suggestions | None = None,
        typed: str = "",
        current: str = "",
    ) -> None:
        super().__init__()
        self._question = question
        self._hint = hint
        self._choices = choices
        self._typed = typed
        self._current = current
        self._shown: list[Suggestion] = []
        self._shown_for: str | None = None

    def compose(self) -> ComposeResult:
        with Vertical() as box:
            box.border_title = Content(visible(self._question, 70))
            keys = "↑↓ choose · tab edit · " if self._choices else ""
            box.border_subtitle = f"{keys}enter accept · esc cancel"
            if self._hint:
                yield Static(visible(self._hint, 300), markup=False)
            yield Input(self._typed, restrict=TYPABLE, compact=True)
            yield OptionList(compact=True)

    def on_mount(self) -> None:
        self.query_one(OptionList).can_focus = False
        self._update_choices()

    def on_input_changed(self) -> None:
        """Offer the choices for the new text."""
        self._update_choices()

    def _update_choices(self) -> None:
        """List the choices for what has been typed, and highlight the likeliest."""
        typed, options = self.query_one(Input).value.strip(), self.query_one(OptionList)
        if typed == self._shown_for:
            return
        self._shown_for = typed
        self._shown = list(self._choices(typed) if self._choices else ())[:MOST_CHOICES]
        labels = [visible(choice.value, 70) for choice in self._shown]
        column = min(max(map(cell_len, labels), default=0), 30)
        options.set_options(
            Content.assemble(
                (label + " " * (max(column - cell_len(label), 0) + 2), "bold"),
                (visible(choice.about), "not bold"),
            )
            for label, choice in zip(labels, self._shown, strict=True)
        )
        options.display = bool(self._shown)
        values = [choice.value for choice in self._shown]
        begun = (i for i, value in enumerate(values) if value.lower().startswith(typed.lower()))
        exact = typed or self._current
        options.highlighted = values.index(exact) if exact in values else next(begun, None)

    def _answer(self) -> str:
        """The highlighted choice, or else the typed text."""
        self._update_choices()  # the last keys may not have been answered yet
        index = self.query_one(OptionList).highlighted
        return self.query_one(Input).value.strip() if index is None else self._shown[index].value

    def action_highlight(self, direction: str) -> None:
        """Move the highlight "up" or "down"."""
        getattr(self.query_one(OptionList), f"action_cursor_{direction}")()

    def action_edit(self) -> None:
        """Copy the highlighted choice into the text field."""
        self._set_text(self._answer())

    def _set_text(self, text: str) -> None:
        """Put text in the field, unless it has control characters."""
        if re.fullmatch(TYPABLE, text):
            field = self.query_one(Input)
            field.value = text
            field.action_end()

    def on_input_submitted(self) -> None:
        """Accept the answer, on Enter."""
        self._accept(self._answer())

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        """Accept the choice that was clicked."""
        self._accept(self._shown[event.option_index].value)

    def _accept(self, answer: str) -> None:
        """Close with that answer; but go into a folder, and ignore an empty one."""
        if answer.endswith(os.sep) and self._choices and os.path.isdir(os.path.expanduser(answer)):
            self._set_text(answer)  # go into the folder
        elif answer:
            self.dismiss(answer)


def ask(owner: Widget, dialog: Ask, then: Callable[[str], object]) -> None:
    """Show a dialog, and call `then` with the answer, unless the user cancels.

    An `InputError` from `then` is shown as a toast.
    """

    def answered(answer: str | None) -> None:
        """Pass the answer on, unless the dialog was cancelled."""
        try:
            if answer is not None:
                then(answer)
        except InputError as error:
            tell(owner, str(error), error=True)

    owner.app.push_screen(dialog, answered)


def ask_where_to_save(owner: Widget, what: str, name: str, save: Callable[[str], object]) -> None:
    """Ask for a path, and call `save` with it if it is new or the user agrees to replace it."""

    def chosen(typed: str) -> None:
        """Save to the typed path, asking first if that would replace a file."""
        path = os.path.join(".", "-") if typed == "-" else os.path.expanduser(typed)
        if not os.path.lexists(path):
            save(path)
            return

        def confirmed(answer: str) -> None:
            """Save, if the answer is yes."""
            if answer == "yes":
                save(path)

        answers = among([("no", "Keep the file as it is"), ("yes", "Replace it")])
        ask(owner, Ask("Replace the file?", f"{path} already exists.", answers), confirmed)

    hint = f"In {os.getcwd()}, unless you give a path."
    ask(owner, Ask(f"Save {what} as", hint, typed=name), chosen)


def matching_paths(typed: str) -> list[Suggestion]:
    """The matching_paths and folders whose path starts as typed."""
    folder, start = os.path.split(typed)
    try:
        with os.scandir(os.path.expanduser(folder) or ".") as entries:
            found = [
                os.path.join(folder, entry.name) + (os.sep if entry.is_dir() else "")
                for entry in entries
                if entry.name.startswith(start) and (start or not entry.name.startswith("."))
            ]
    except (OSError, ValueError):
        return []
    return [
        Suggestion(path, "folder" if path.endswith(os.sep) else "file") for path in sorted(found)
    ]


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
