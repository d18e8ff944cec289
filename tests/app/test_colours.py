import asyncio

import pytest
from rich.color import ColorSystem
from textual import constants
from textual.color import Color
from textual.screen import Screen

from lutui.app.shell import BRIGHT, DARK, LIGHT, YELLOW, Shell
from lutui.app.widgets import Drawing

ROLES = ["primary", "secondary", "accent", "warning", "success", "error"]


class Swatches(Drawing):
    def draw(self, canvas):
        for x, colour in enumerate([*(f"$text-{role}" for role in ROLES), "$foreground"]):
            canvas.put(x, 0, "x", colour)


def styles(theme, system, monkeypatch):
    """Each role's style, and then plain text's, as sent to such a terminal."""
    monkeypatch.setattr(constants, "COLOR_SYSTEM", system)
    monkeypatch.delenv("NO_COLOR", raising=False)

    async def drive():
        app = Shell(Screen())
        async with app.run_test() as pilot:
            app.theme = theme.name
            await app.screen.mount(swatches := Swatches())
            await pilot.pause()
            (line, *_) = swatches.render_lines(swatches.size.region)
            return [segment.style for segment in line if segment.text == "x"]

    return asyncio.run(drive())


@pytest.mark.parametrize("theme", [DARK, LIGHT], ids=["dark", "light"])
@pytest.mark.parametrize("system", ["standard", "256"])
def test_every_role_keeps_a_colour_of_its_own(theme, system, monkeypatch):
    depth = ColorSystem.STANDARD if system == "standard" else ColorSystem.EIGHT_BIT
    pairs = [
        (style.color.downgrade(depth).number, style.bgcolor.downgrade(depth).number)
        for style in styles(theme, system, monkeypatch)
    ]
    assert len(set(pairs)) == len(ROLES) + 1
    assert theme.dark or not {YELLOW, YELLOW + BRIGHT} & {ink for ink, _ in pairs}


@pytest.mark.parametrize("theme", [DARK, LIGHT], ids=["dark", "light"])
def test_every_role_has_the_contrast_that_wcag_asks_of_text(theme, monkeypatch):
    def luminance(colour):
        r, g, b = (((c + 0.055) / 1.055) ** 2.4 for c in Color.from_rich_color(colour).normalized)
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05

    for style in styles(theme, "truecolor", monkeypatch):
        darker, lighter = sorted(map(luminance, (style.color, style.bgcolor)))
        assert lighter / darker >= 4.5


def test_a_screenshot_has_the_full_colours_on_any_terminal(monkeypatch):
    async def image(system):
        monkeypatch.setattr(constants, "COLOR_SYSTEM", system)
        async with Shell(Screen()).run_test() as pilot:
            await pilot.app.screen.mount(Swatches())
            await pilot.pause()
            return pilot.app.image()

    assert asyncio.run(image("standard")) == asyncio.run(image("truecolor"))
