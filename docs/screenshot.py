"""Exports the pictures in docs/images from the real app.

python docs/screenshot.py
"""

import asyncio
from pathlib import Path

from lutui.app.model.run import Setup
from lutui.app.replay import ReplayScreen
from lutui.app.shell import Shell

# Each picture's size, and the keys that lead to it from the start of the demo.
PICTURES = {
    "app.svg": ((144, 44), ["g", "7", "enter", "n"]),
    "app-small.svg": ((80, 24), ["t", "g", "6", "enter", "right", "right", "right"]),
}


async def export(size: tuple[int, int], keys: list[str]) -> str:
    screen = ReplayScreen(Setup.of("demo"))
    app = Shell(screen)
    async with app.run_test(size=size) as pilot:
        for key in keys:
            await pilot.pause(0.1)
            await pilot.press(key)
        while screen.busy:
            await pilot.pause(0.1)
        await pilot.pause(0.6)  # for the items to arrive
        return app.image()


if __name__ == "__main__":
    for name, (size, keys) in PICTURES.items():
        path = Path(__file__).with_name("images") / name
        path.write_text(asyncio.run(export(size, keys)), encoding="utf-8")
