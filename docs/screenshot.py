"""Makes the pictures in docs/images from the real app.

python docs/screenshot.py
"""

import asyncio
import re
from collections import defaultdict
from contextlib import asynccontextmanager
from html import escape
from itertools import accumulate
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from rich.cells import cell_len

from lutui.app.replay import ReplayScreen, lists
from lutui.app.shell import Shell
from lutui.replay.run import Setup

IMAGES = Path(__file__).with_name("images")
# Each picture's size, and the keys that lead to it from the start of the demo.
STILLS = {
    "app.svg": ((144, 44), ["g", "7", "enter", "n"]),
    "app-small.svg": ((80, 24), ["t", "g", "6", "enter", "right", "right", "right"]),
}
FILM, FILM_SIZE, FILM_START, FILM_STEPS = "app-moving.svg", (110, 35), ["g", "6", "enter"], 15
FRAME, FRAMES_A_STEP, READING_TIME = 0.06, 10, 1.6  # seconds, but for the count
WIDTH, HEIGHT, MARGIN = 9, 18, 10  # of a cell; around the screen


@asynccontextmanager
async def demo(size, keys):
    """Run the app on the demo at that size, press the keys, and yield its pilot."""
    async with Shell(ReplayScreen(Setup.of("demo"))).run_test(size=size) as pilot:
        for key in keys:
            await settled(pilot)
            await pilot.press(key)
        await settled(pilot)
        await pilot.pause(0.6)  # for the items to arrive
        yield pilot


async def settled(pilot):
    """Wait until the screen has no work in the background."""
    await pilot.pause(0.1)
    while getattr(pilot.app.screen, "busy", False):
        await pilot.pause(0.1)


async def still(size, keys):
    """The SVG of the demo's screen after these keys."""
    async with demo(size, keys) as pilot:
        return pilot.app.image()


async def film():
    """An animated SVG of stepping through the demo.

    The items move by a clock of ours, so that the machine's speed does not matter.
    """
    frames, seconds = [], []
    clock = SimpleNamespace(monotonic=lambda: len(frames) * FRAME)
    async with demo(FILM_SIZE, FILM_START) as pilot:
        with patch.object(lists, "time", clock), pilot.app.in_full_colour():
            for _ in range(FILM_STEPS):
                await pilot.press("right")
                await settled(pilot)
                for _ in range(FRAMES_A_STEP):
                    pilot.app.screen.query_one(lists.ListsView).redraw()
                    await pilot.pause()
                    frames.append(set(shapes(pilot.app.screen._compositor.render_strips())))
                    seconds.append(FRAME)
                seconds[-1] += READING_TIME
            return animated(frames, seconds, pilot.app.current_theme.background)


def hex_of(colour):
    """A Rich colour as "#rrggbb", or None for no colour."""
    return colour.get_truecolor().hex if colour else None


def shapes(strips):
    """A screen as SVG elements, each with its layer: backgrounds go under all the text."""
    for row, strip in enumerate(strips):
        column, y = 0, row * HEIGHT
        for text, style, _ in strip.simplify():
            foreground, background = map(hex_of, (style.color, style.bgcolor))
            if style.reverse:
                foreground, background = background, foreground
            box = f'x="{column * WIDTH}" y="{y}" width="{cell_len(text) * WIDTH}"'
            yield 0, background, f'<rect {box} height="{HEIGHT}" fill="{background}"/>'
            for words in re.finditer(r"\S+( \S+)*", text):
                x, length = column + cell_len(text[: words.start()]), cell_len(words[0])
                place = f'x="{x * WIDTH}" y="{y + 14}" textLength="{length * WIDTH}"'
                bold = ' font-weight="bold"' if style.bold else ""
                element = f'<text {place} fill="{foreground}"{bold}>{escape(words[0])}</text>'
                yield 1, foreground, element
            column += cell_len(text)


def animated(frames, seconds, background):
    """An SVG that shows each frame's shapes for its seconds, in a loop, with no script.

    Each element is written once, and is in sight during its frames.
    """
    during = defaultdict(list)
    for layer, colour, element in sorted(set().union(*frames)):
        if layer or colour != background:
            shown = tuple((layer, colour, element) in frame for frame in frames)
            during[layer, shown].append(element)
    starts, total = [0, *accumulate(seconds)], sum(seconds)
    groups = []
    for (_, shown), elements in sorted(during.items()):
        changes = [i for i, now in enumerate(shown) if i == 0 or now != shown[i - 1]]
        values = ["inline" if shown[i] else "none" for i in changes]
        times = ";".join(f"{starts[i] / total:.4f}" for i in changes)
        groups.append(
            f'<g display="{values[0]}"><animate attributeName="display" calcMode="discrete"'
            f' dur="{total:.1f}s"'
            f' values="{";".join(values)}" keyTimes="{times}" repeatCount="indefinite"/>'
            f"{''.join(elements)}</g>\n"
        )
    width, height = FILM_SIZE[0] * WIDTH + 2 * MARGIN, FILM_SIZE[1] * HEIGHT + 2 * MARGIN
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        f' viewBox="0 0 {width} {height}" font-size="15"'
        ' font-family="DejaVu Sans Mono, Menlo, Consolas, monospace">\n'
        f'<rect width="100%" height="100%" rx="8" fill="{background}"/>\n'
        f'<g transform="translate({MARGIN} {MARGIN})" shape-rendering="crispEdges">\n'
        f"{''.join(groups)}</g>\n</svg>\n"
    )


if __name__ == "__main__":
    for name, (size, keys) in STILLS.items():
        (IMAGES / name).write_text(asyncio.run(still(size, keys)), encoding="utf-8")
    (IMAGES / FILM).write_text(asyncio.run(film()), encoding="utf-8")
