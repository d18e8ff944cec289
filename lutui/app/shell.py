"""The app around any screen: its themes, the command palette, screenshots, and starting it."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from colorsys import rgb_to_hsv
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any, ClassVar

from rich.color import Color as RichColor
from rich.segment import Segment
from rich.style import Style
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.color import Color
from textual.command import CommandPalette
from textual.filter import LineFilter
from textual.keys import format_key
from textual.screen import Screen
from textual.theme import Theme, ThemeProvider
from textual.widget import Widget

from lutui.app.widgets import ClosesOnce
from lutui.app.worker import tell
from lutui.support.errors import InputError
from lutui.support.files import leaving_no_drafts, writing
from lutui.support.progress import Listener, listening
from lutui.support.spec import require

# The greys have so little tint that a terminal of 256 colours keeps them grey.
DARK = Theme(
    name="lutui-dark",
    primary="#4c9df5",
    secondary="#2fb8b0",
    accent="#d777e8",
    warning="#f0ad3c",
    success="#57c26a",
    error="#f2504f",
    foreground="#dfe2e6",
    background="#14161a",
    surface="#1e2126",
    panel="#2a2e35",
    variables={"footer-key-foreground": "#88bef8", "footer-background": "#1e2126"},
)
LIGHT = Theme(
    name="lutui-light",
    primary="#1f74e0",
    secondary="#0a9c96",
    accent="#b53ad1",
    warning="#c25e00",
    success="#23a040",
    error="#f0262b",
    foreground="#22262c",
    background="#fbfbfb",
    surface="#eff0f2",
    panel="#e1e3e6",
    dark=False,
    variables={
        "text-primary": "#1552c8",
        "text-warning": "#9a4a00",
        "footer-key-foreground": "#1552c8",
        "footer-background": "#eff0f2",
    },
)

BLACK, RED, GREEN, YELLOW, BLUE, MAGENTA, CYAN, SILVER, GREY = range(9)
WHITE, BRIGHT = 15, 8
_HUES = {15: RED, 75: YELLOW, 160: GREEN, 195: CYAN, 260: BLUE, 335: MAGENTA, 360: RED}  # up to


class SixteenColours(LineFilter):
    """Keeps each colour's hue. The nearest of a terminal's 16 to any pastel would be white."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(text, style and _in_sixteen(style)) for text, style, _ in segments]


@lru_cache(1024)
def _in_sixteen(style: Style) -> Style:
    if style.bgcolor is None:
        return style
    ink, paper = map(Color.from_rich_color, (style.color or style.bgcolor, style.bgcolor))
    if style.reverse:
        ink, paper = paper, ink
    light, contrast = paper.brightness > 0.5, abs(ink.brightness - paper.brightness)
    if (hue := _hue(paper)) is not None:
        behind = hue + BRIGHT * light
        front = BLACK if light or hue in (GREEN, YELLOW, CYAN) else WHITE
    elif (hue := _hue(ink)) is None:
        behind = WHITE if light else BLACK
        greys = (BLACK, GREY, GREY) if light else (WHITE, SILVER, GREY)
        front = greys[(contrast < 0.65) + (contrast < 0.35)]
    elif light:  # yellow cannot be read on white, so it becomes a highlighter
        behind, front = (YELLOW, BLACK) if hue == YELLOW else (WHITE, hue)
    else:
        behind, front = BLACK, hue + BRIGHT
    colours = RichColor.from_ansi(front), RichColor.from_ansi(behind)
    return style + Style.from_color(*colours[:: -1 if style.reverse else 1])


def _hue(colour: Color) -> int | None:
    """The terminal's colour of that hue, or None for a grey."""
    if max(colour.rgb) - min(colour.rgb) < 30:
        return None
    degrees = 360 * rgb_to_hsv(*colour.normalized)[0]
    return next(hue for limit, hue in _HUES.items() if degrees <= limit)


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
