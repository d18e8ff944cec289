"""Asking the user for one thing."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import ClassVar, NamedTuple

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, OptionList, Static

from lutui.app.widgets import ClosesOnce
from lutui.support.text import visible

MOST_CHOICES = 100
TYPABLE = r"[^\x00-\x1f\x7f-\x9f]*"  # the field would send control characters to the terminal


class Suggestion(NamedTuple):
    value: str
    about: str = ""


Suggestions = Callable[[str], Iterable[Suggestion]]  # for what has been typed so far


def among(choices: Iterable[tuple[str, str]]) -> Suggestions:
    every = [Suggestion(*choice) for choice in choices]
    return lambda typed: [choice for choice in every if typed.lower() in choice.value.lower()]


class Ask(ModalScreen[str], ClosesOnce[str]):
    """Enter gives the lit choice, or else what was typed. `lit` is lit until something is typed."""

    DEFAULT_CSS = Path(__file__).with_name("dialogs.tcss").read_text(encoding="utf-8")
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", "Cancel"),
        Binding("down", "list('down')", "Next"),
        Binding("up", "list('up')", "Previous"),
        Binding("tab", "edit", "Edit"),
    ]

    def __init__(
        self,
        question: str,
        hint: str = "",
        choices: Suggestions | None = None,
        typed: str = "",
        lit: str = "",
    ) -> None:
        super().__init__()
        self._question, self._hint, self._choices, self._typed = question, hint, choices, typed
        self._lit = lit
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
        self._offer()

    def on_input_changed(self) -> None:
        self._offer()

    def _offer(self) -> None:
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
        exact = typed or self._lit
        options.highlighted = values.index(exact) if exact in values else next(begun, None)

    def _answer(self) -> str:
        self._offer()  # the last keys may not have been answered yet
        lit = self.query_one(OptionList).highlighted
        return self.query_one(Input).value.strip() if lit is None else self._shown[lit].value

    def action_list(self, way: str) -> None:
        getattr(self.query_one(OptionList), f"action_cursor_{way}")()

    def action_edit(self) -> None:
        self._type(self._answer())

    def _type(self, text: str) -> None:
        if re.fullmatch(TYPABLE, text):
            field = self.query_one(Input)
            field.value = text
            field.action_end()

    def on_input_submitted(self) -> None:
        self._accept(self._answer())

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._accept(self._shown[event.option_index].value)

    def _accept(self, answer: str) -> None:
        if answer.endswith(os.sep) and self._choices and os.path.isdir(os.path.expanduser(answer)):
            self._type(answer)  # go into the folder
        elif answer:
            self.dismiss(answer)


def ask(owner: Widget, dialog: Ask, then: Callable[[str], object]) -> None:
    """Call `then` with the answer, unless the user cancels."""

    def answered(answer: str | None) -> None:
        if answer is not None:
            then(answer)

    owner.app.push_screen(dialog, answered)


def ask_where_to_save(owner: Widget, what: str, name: str, save: Callable[[str], object]) -> None:
    """Call `save` with a path that is new, or that the user agreed to replace."""

    def chosen(typed: str) -> None:
        path = os.path.join(".", "-") if typed == "-" else os.path.expanduser(typed)
        if not os.path.lexists(path):
            save(path)
            return
        answers = among([("no", "Keep the file as it is"), ("yes", "Replace it")])
        dialog = Ask("Replace the file?", f"{path} already exists.", answers)
        ask(owner, dialog, lambda answer: answer == "yes" and save(path))

    ask(
        owner,
        Ask(f"Save {what} as", f"In {os.getcwd()}, unless you give a path.", None, name),
        chosen,
    )


def files(typed: str) -> list[Suggestion]:
    """The files and folders whose path starts as typed."""
    folder, start = os.path.split(typed)
    try:
        with os.scandir(os.path.expanduser(folder) or ".") as entries:
            found = [
                os.path.join(folder, entry.name) + os.sep * entry.is_dir()
                for entry in entries
                if entry.name.startswith(start) and (start or not entry.name.startswith("."))
            ]
    except (OSError, ValueError):
        return []
    return [
        Suggestion(path, "folder" if path.endswith(os.sep) else "file") for path in sorted(found)
    ]
