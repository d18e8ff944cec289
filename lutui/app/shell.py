"""The app around any screen: its themes, the command palette, screenshots, and starting it."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from colorsys import rgb_to_hsv
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any, ClassVar, Protocol, runtime_checkable

from rich.color import Color as RichColor
from rich.segment import Segment
from rich.style import Style
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.color import Color
from textual.command import CommandPalette
from textual.filter import LineFilter
from textual.screen import Screen
from textual.theme import Theme, ThemeProvider
from textual.widget import Widget

from lutui.app.dialogs import ask_where_to_save
from lutui.app.widgets import ClosesOnce, key_name
from lutui.app.worker import tell
from lutui.support.errors import InputError
from lutui.support.files import leaving_no_drafts, writing
from lutui.support.progress import Listener, listening
from lutui.support.spec import require

# The screen needs the interpreter often and briefly, and a compile makes it wait this long.
SWITCH_INTERVAL = 0.0005
CRASHED = 70  # the exit status; Textual's own is 1, which here means "refuted"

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
    """A filter that maps colours to a terminal's 16 by hue, as the nearest to a pastel is white."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        """The segments of one line, with their styles in the 16 colours."""
        return [
            Segment(text, _in_sixteen_colours(style) if style else style)
            for text, style, _ in segments
        ]


@lru_cache(1024)
def _in_sixteen_colours(style: Style) -> Style:
    """The style with both its colours replaced by readable ones among the terminal's 16."""
    if style.bgcolor is None:
        return style
    foreground = Color.from_rich_color(style.color or style.bgcolor)
    background = Color.from_rich_color(style.bgcolor)
    if style.reverse:
        foreground, background = background, foreground
    light = background.brightness > 0.5
    if (hue := _hue(background)) is not None:
        behind = hue + BRIGHT if light else hue
        front = BLACK if light or hue in (GREEN, YELLOW, CYAN) else WHITE
    elif (hue := _hue(foreground)) is None:
        behind = WHITE if light else BLACK
        front = _grey(abs(foreground.brightness - background.brightness), light)
    elif light:  # yellow cannot be read on white, so it becomes a highlighter
        behind, front = (YELLOW, BLACK) if hue == YELLOW else (WHITE, hue)
    else:
        behind, front = BLACK, hue + BRIGHT
    if style.reverse:
        front, behind = behind, front
    return style + Style.from_color(RichColor.from_ansi(front), RichColor.from_ansi(behind))


def _grey(contrast: float, on_light: bool) -> int:
    """The terminal's colour for grey text whose brightness differs so much from its background."""
    if contrast >= 0.65:
        return BLACK if on_light else WHITE
    return SILVER if contrast >= 0.35 and not on_light else GREY


def _hue(colour: Color) -> int | None:
    """The terminal's colour of that hue, or None for a grey."""
    if max(colour.rgb) - min(colour.rgb) < 30:
        return None
    degrees = 360 * rgb_to_hsv(*colour.normalized)[0]
    return next(hue for limit, hue in _HUES.items() if degrees <= limit)


@runtime_checkable
class HoldsWork(Protocol):
    """A screen that may have unsaved work."""

    def before_leaving(self, then: Callable[[], object]) -> None:
        """Call `then` once no work would be lost, asking the user if need be."""


class Palette(CommandPalette, ClosesOnce[None]):
    """The command palette, made safe against keys that come before it is laid out."""

    # Textual's own paging raises if the list has not been laid out yet.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("pageup", "command_list('first')", show=False),
        Binding("pagedown", "command_list('last')", show=False),
    ]


class Shell(App[None]):
    """The app, which opens on the given screen. Each key with a tooltip is also in the palette."""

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
        self._quit_dialog: Screen[Any] | None = None
        self.failure: str | None = None  # why the first screen could not open
        for theme in DARK, LIGHT:
            self.register_theme(theme)
        self.theme = DARK.name
        few = self.console.color_system in ("standard", "windows") and not self.no_color
        self._sixteen = SixteenColours(enabled=few)

    def get_line_filters(self) -> Sequence[LineFilter]:
        """Textual's filters, and `SixteenColours` on a terminal that has no more."""
        filters = super().get_line_filters()
        return [*filters, self._sixteen] if self._sixteen.enabled else filters

    def export_screenshot(self, *, title: str | None = None, simplify: bool = False) -> str:
        """The screen as SVG, in full colour whatever the terminal has."""
        with self.in_full_colour():
            return super().export_screenshot(title=title, simplify=simplify)

    @contextmanager
    def in_full_colour(self) -> Iterator[None]:
        """Draw without the 16-colour filter, while the context lasts."""

        def switch(enabled: bool) -> None:
            """Turn the filter on or off, and redraw every widget."""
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
        """The palette's commands: each of the screen's keys that has a tooltip, and the themes."""
        listed = {"command_palette"}
        for node, binding, _, tooltip in screen.active_bindings.values():
            if tooltip and binding.action not in listed and not binding.system:
                listed.add(binding.action)
                run = partial(self.run_action, binding.action, node)
                yield SystemCommand(binding.description, f"{tooltip} ({key_name(binding)})", run)
        yield SystemCommand("Theme", "Choose from all the themes", self.action_change_theme)

    async def action_quit(self) -> None:
        """Quit, once each screen that holds unsaved work has asked the user, from the top down."""
        if self._quit_dialog not in self.screen_stack:  # or its question is in sight already
            top = self.screen
            self._exit_after_asking(
                [each for each in self.screen_stack if isinstance(each, HoldsWork)]
            )
            self._quit_dialog = None if self.screen is top else self.screen

    def _exit_after_asking(self, screens: list[HoldsWork]) -> None:
        """Let each screen ask about its unsaved work, the last one first, and then exit."""
        if screens:
            screens[-1].before_leaving(lambda: self._exit_after_asking(screens[:-1]))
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
        """Open the screen of the lecture notes' algorithms, unless it is open."""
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
        """Ask for a path, and save the screen there as SVG."""
        screen, image = self.screen, self.image()

        def save(path: str) -> None:
            """Write the image, and say so."""
            with writing(path) as file:
                file.write(image)
            tell(screen, f"Saved {path}")

        ask_where_to_save(screen, "the screen", "lutui.svg", save)


def require_terminal(instead: str) -> None:
    """Raise `InputError` unless the output is a terminal, naming the command to use `instead`."""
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
    return CRASHED if app.return_code else 0
