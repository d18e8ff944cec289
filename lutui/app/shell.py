"""The app around any screen: themes, the command palette, screenshots, starting and quitting."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, ClassVar

from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.command import CommandPalette
from textual.filter import LineFilter
from textual.keys import format_key
from textual.screen import Screen
from textual.theme import ThemeProvider
from textual.widget import Widget

from lutui.app.closing import ClosesOnce
from lutui.app.themes import DARK, LIGHT, SixteenColours
from lutui.app.worker import tell
from lutui.errors import InputError
from lutui.files import leaving_no_drafts, writing
from lutui.progress import Listener, listening
from lutui.spec import require

# The screen needs the interpreter often and briefly, and a compile makes it wait this long.
SWITCH_INTERVAL = 0.0005


class Palette(CommandPalette, ClosesOnce[None]):
    # Textual's own paging raises if the list has not been laid out yet.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("pageup", "command_list('first')", show=False),
        Binding("pagedown", "command_list('last')", show=False),
    ]


class Shell(App[None]):
    """`Shell(screen)` opens on that screen. Each key that has a tooltip is also in the palette."""

    TITLE = "lutui"
    CSS = """
    ToastRack { margin-bottom: 2; }
    Toast { width: auto; max-width: 100%; padding: 0 1; margin-top: 0; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q", "quit", "Quit", tooltip="Leave the app"),
        Binding("ctrl+c", "quit", "Quit", show=False),
        Binding("t", "toggle_dark", "Light or dark", show=False, tooltip="Switch the theme"),
        Binding("i", "save_image", "Save image", show=False, tooltip="Save the screen as SVG"),
        Binding(
            "l", "advice", "Lecture notes", show=False, tooltip="Search, ski rental, bin packing"
        ),
    ]

    def __init__(self, first: Screen[Any]) -> None:
        super().__init__()
        self._first = first
        self._leaving: Screen[Any] | None = None
        self.failure: str | None = None  # why the first screen could not open
        for theme in DARK, LIGHT:
            self.register_theme(theme)
        self.theme = DARK.name
        few = self.console.color_system in ("standard", "windows") and not self.no_color
        self._sixteen = SixteenColours(enabled=few)

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *[self._sixteen] * self._sixteen.enabled]

    def export_screenshot(self, *, title: str | None = None, simplify: bool = False) -> str:
        """In full colour, whatever the terminal has."""
        with self.in_full_colour():
            return super().export_screenshot(title=title, simplify=simplify)

    @contextmanager
    def in_full_colour(self) -> Iterator[None]:
        def switch(enabled: bool) -> None:
            self._sixteen.enabled = enabled
            for screen in self.screen_stack:
                for widget in screen.walk_children(Widget, with_self=True):
                    widget.refresh()

        was = self._sixteen.enabled
        switch(False)
        try:
            yield
        finally:
            switch(was)

    def get_default_screen(self) -> Screen[Any]:
        return self._first

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        listed = {"command_palette"}
        for node, binding, _, tooltip in screen.active_bindings.values():
            if tooltip and binding.action not in listed and not binding.system:
                listed.add(binding.action)
                run = partial(self.run_action, binding.action, node)
                yield SystemCommand(binding.description, f"{tooltip} ({key_of(binding)})", run)
        yield SystemCommand("Theme", "Choose from all the themes", self.action_change_theme)

    async def action_quit(self) -> None:
        """Each screen that holds unsaved work asks first, from the top down."""
        if self._leaving not in self.screen_stack:  # or its question is in sight already
            top = self.screen
            self._leave([each for each in self.screen_stack if hasattr(each, "before_leaving")])
            self._leaving = None if self.screen is top else self.screen

    def _leave(self, screens: list[Any]) -> None:
        if screens:
            screens[-1].before_leaving(lambda: self._leave(screens[:-1]))
        else:
            self.exit()

    def action_command_palette(self) -> None:
        if not isinstance(self.screen, Palette):
            self.push_screen(Palette())

    def action_change_theme(self) -> None:
        self.push_screen(Palette([ThemeProvider], placeholder="Search for themes…"))

    def action_toggle_dark(self) -> None:
        self.theme = (LIGHT if self.current_theme.dark else DARK).name

    def action_advice(self) -> None:
        from lutui.app.advice import AdviceScreen

        if not isinstance(self.screen, AdviceScreen):
            self.push_screen(AdviceScreen())

    def image(self) -> str:
        """The screen as an SVG that fetches no font, and whose spaces every viewer keeps."""
        svg = re.sub(r"@font-face \{\n.*?\}\s*", "", self.export_screenshot(), count=2, flags=re.S)
        # A cell is 12.2 wide, and some viewers do not squeeze a long line into its cells.
        svg = svg.replace("font-size: 20px", "font-size: 19.8px", 1)
        return svg.replace("<svg ", '<svg xml:space="preserve" ', 1)

    def action_save_image(self) -> None:
        from lutui.app.dialogs import ask_where_to_save

        screen, image = self.screen, self.image()

        def save(path: str) -> None:
            try:
                with writing(path) as file:
                    file.write(image)
                tell(screen, f"Saved {path}")
            except InputError as error:
                tell(screen, str(error), error=True)

        ask_where_to_save(screen, "the screen", "lutui.svg", save)


def key_of(binding: Binding) -> str:
    return binding.key_display or format_key(binding.key.split(",")[0])


def require_terminal(instead: str) -> None:
    """Call before any slow work. `instead` is the command that needs no terminal."""
    require(
        sys.stdout.isatty() and sys.stderr.isatty(),
        f"the app needs a terminal; for text output, use `{instead}`",
    )


def show(screen: Screen[Any]) -> int:
    """Run the app on that screen. Returns the exit status."""
    if not sys.stdin.isatty():  # the input came through a pipe, and the keys cannot
        os.dup2(os.open("CONIN$" if os.name == "nt" else os.ctermid(), os.O_RDWR), 0)
    sys.setswitchinterval(SWITCH_INTERVAL)
    app = Shell(screen)
    with leaving_no_drafts(), listening(Listener()):  # a progress bar would draw over the app
        app.run()
    if app.failure is not None:
        raise InputError(app.failure)
    return 70 if app.return_code else 0  # Textual's status for a crash is 1, which means "refuted"
