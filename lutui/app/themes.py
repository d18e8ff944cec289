"""The two themes. Screens use only Textual's standard variables, so its other themes work too."""

from colorsys import rgb_to_hsv
from functools import lru_cache

from rich.color import Color as RichColor
from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter
from textual.theme import Theme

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
