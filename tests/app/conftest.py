import asyncio
import time

import pytest

from lutui.app.replay import ReplayScreen
from lutui.app.shell import Shell
from lutui.replay.run import Setup


class User:
    """Drives the app through its keys, and reads its state and its screen."""

    def __init__(self, pilot, screen):
        self.pilot, self.app, self.screen = pilot, pilot.app, screen

    @property
    def cursor(self):
        return self.screen.view.cursor

    @property
    def run(self):
        return self.screen.view.run

    @property
    def place(self):
        return self.cursor.number, self.cursor.frame.line

    @property
    def toasts(self):
        return [notice.message for notice in self.app._notifications]

    @property
    def text(self):
        return "\n".join(self.rows)

    @property
    def rows(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    def widget(self, kind):
        return self.screen.query_one(kind)

    async def until(self, condition):
        deadline = time.monotonic() + 120  # only so that a hang ends
        await self.pilot.pause(0)
        while not condition():
            assert time.monotonic() < deadline
            await self.pilot.pause(0.01)

    async def settle(self):
        await self.until(lambda: self.screen.view is not None and not self.screen.busy)

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settle()

    async def answer(self, key, text):
        await self.press(key)
        self.app.screen.query_one("Input").value = str(text)
        await self.press("enter")


@pytest.fixture
def drive(tmp_path, monkeypatch):
    """`@drive(opening)` runs the function below it at once, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def with_opening(opening="demo", size=(80, 24), animated=False):
        def run(steps):
            async def session():
                screen = ReplayScreen(Setup.of(opening) if isinstance(opening, str) else opening)
                app = Shell(screen)
                app.animation_level = "full" if animated else "none"
                async with app.run_test(size=size) as pilot:
                    user = User(pilot, screen)
                    await user.settle()
                    await steps(user)

            asyncio.run(session())

        return run

    return with_opening
