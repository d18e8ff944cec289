"""Time travel. Each function gives another moment; `way` is 1 for forward and -1 for back."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutui.engine.claims import StepBound
from lutui.replay.frames import PRED, Cursor, Frame
from lutui.replay.run import Run
from lutui.support.errors import InputError


def by_requests(run: Run, cursor: Cursor, steps: int) -> Cursor:
    """Finishing the request in hand counts as one."""
    number = (cursor.served if steps > 0 else cursor.number) + steps
    return Cursor(cursor.episode) if number == cursor.number else run.at(number)


def by_lines(run: Run, cursor: Cursor, steps: int) -> Cursor:
    way = 1 if steps > 0 else -1
    for _ in range(abs(steps)):
        if way > 0 and cursor.midway:
            cursor = Cursor(cursor.episode, cursor.index)
        else:
            cursor = _within(cursor, way, lambda f: not f.skipped) or _over(run, cursor, way)
    return cursor


def by_swap(run: Run, cursor: Cursor, way: int) -> Cursor:
    episode = cursor.episode
    if 1 <= cursor.swaps + way <= cursor.frame.swaps:
        return Cursor(episode, cursor.index, cursor.swaps + way)
    if 0 <= cursor.index + way < len(episode.frames):
        return Cursor(episode, cursor.index + way, 1 if way > 0 else None)
    return _over(run, cursor, way)


def _within(cursor: Cursor, way: int, wanted: Callable[[Frame], bool]) -> Cursor | None:
    """The request's next frame of the wanted kind."""
    frames = cursor.episode.frames
    for index in range(cursor.index + way, len(frames) if way > 0 else -1, way):
        if wanted(frames[index]):
            return Cursor(cursor.episode, index)
    return None


def _over(run: Run, cursor: Cursor, way: int) -> Cursor:
    """Across the border with the next request, if there is one."""
    if not 0 <= cursor.number + way <= len(run.trace):
        return cursor
    return Cursor(run.episode(cursor.number + way), 0 if way > 0 else -1)


def to_paid_swap(run: Run, cursor: Cursor, way: int) -> Cursor:
    if found := _within(cursor, way, lambda frame: frame.pays):
        return found
    track = run.tracks[run.primary]
    if way > 0:
        run.index(until=lambda: track.swapped[cursor.number + 1 : track.indexed + 1].any())
    else:
        run.index(until=lambda: track.indexed >= cursor.number)
    episode = run.episode(_best(track.swapped, cursor, way, "paid swap"))
    indices = [index for index, frame in enumerate(episode.frames) if frame.pays]
    return Cursor(episode, (indices or [-1])[0 if way > 0 else -1])


def to_heads(run: Run, cursor: Cursor, way: int) -> Cursor:
    if (toss := cursor.story.toss) is None:
        raise InputError(f"{cursor.story.label} shows no coin")
    if cursor.episode.heads and (found := _within(cursor, way, lambda f: f.line == toss)):
        return found
    heads = np.insert(run.scenario.coins().heads(0, len(run.trace)), 0, 0)
    episode = run.episode(_best(heads, cursor, way, "heads"))
    return Cursor(episode, episode.toss)


def to_closest_call(run: Run, cursor: Cursor, way: int) -> Cursor:
    """Of the later requests, or the earlier, the one that comes nearest to its bound.

    That is the bound which smoothness follows from, or else any on a step, or else PRED's cost.
    """
    own, pred = run.tracks[run.primary], run.tracks[PRED]
    claims = [claim for claim in own.algorithm.claims if isinstance(claim, StepBound)]
    if claims:
        chosen = [claim for claim in claims if claim.implies] or claims
        shares: NDArray[Any] = own.shares(chosen, run.cast.story)
    else:
        run.index()
        reached = slice(own.indexed + 1)
        costs = (np.diff(track.totals[reached], prepend=0) for track in (own, pred))
        shares = next(costs) / np.maximum(next(costs), 1)
    episode = run.episode(_best(shares, cursor, way, "request"))
    return Cursor(episode, episode.access)


def _best(scores: NDArray[Any], cursor: Cursor, way: int, what: str) -> int:
    """The request with the highest score that way, and the nearest of those."""
    ahead = scores[cursor.number + 1 :] if way > 0 else scores[: cursor.number][::-1]
    if not ahead.any():
        raise InputError(f"No {'later' if way > 0 else 'earlier'} {what} in this trace")
    return cursor.number + way * (int(ahead.argmax()) + 1)
