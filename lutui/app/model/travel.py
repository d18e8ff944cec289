"""Time travel. Each function gives another moment; `way` is 1 for forward and -1 for back."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutui.app.model.run import Run
from lutui.engine.claims import StepBound
from lutui.engine.story import PRED, Frame, Moment
from lutui.errors import InputError


def by_requests(run: Run, moment: Moment, steps: int) -> Moment:
    """Finishing the request in hand counts as one."""
    number = (moment.served if steps > 0 else moment.number) + steps
    return Moment(moment.episode) if number == moment.number else run.at(number)


def by_lines(run: Run, moment: Moment, steps: int) -> Moment:
    way = 1 if steps > 0 else -1
    for _ in range(abs(steps)):
        if way > 0 and moment.midway:
            moment = Moment(moment.episode, moment.index)
        else:
            moment = _within(moment, way, lambda f: not f.skipped) or _over(run, moment, way)
    return moment


def by_swap(run: Run, moment: Moment, way: int) -> Moment:
    episode = moment.episode
    if 1 <= moment.swaps + way <= moment.frame.swaps:
        return Moment(episode, moment.index, moment.swaps + way)
    if 0 <= moment.index + way < len(episode.frames):
        return Moment(episode, moment.index + way, 1 if way > 0 else None)
    return _over(run, moment, way)


def _within(moment: Moment, way: int, wanted: Callable[[Frame], bool]) -> Moment | None:
    """The request's next frame of the wanted kind."""
    frames = moment.episode.frames
    for index in range(moment.index + way, len(frames) if way > 0 else -1, way):
        if wanted(frames[index]):
            return Moment(moment.episode, index)
    return None


def _over(run: Run, moment: Moment, way: int) -> Moment:
    """Across the border with the next request, if there is one."""
    if not 0 <= moment.number + way <= len(run.trace):
        return moment
    return Moment(run.episode(moment.number + way), 0 if way > 0 else -1)


def to_paid_swap(run: Run, moment: Moment, way: int) -> Moment:
    if found := _within(moment, way, lambda frame: frame.pays):
        return found
    track = run.tracks[run.star]
    if way > 0:
        run.index(until=lambda: track.swapped[moment.number + 1 : track.indexed + 1].any())
    else:
        run.index(until=lambda: track.indexed >= moment.number)
    episode = run.episode(_best(track.swapped, moment, way, "paid swap"))
    indices = [index for index, frame in enumerate(episode.frames) if frame.pays]
    return Moment(episode, (indices or [-1])[0 if way > 0 else -1])


def to_heads(run: Run, moment: Moment, way: int) -> Moment:
    if (toss := moment.story.toss) is None:
        raise InputError(f"{moment.story.label} shows no coin")
    if moment.episode.heads and (found := _within(moment, way, lambda f: f.line == toss)):
        return found
    heads = np.insert(run.scenario.coins().heads(0, len(run.trace)), 0, 0)
    episode = run.episode(_best(heads, moment, way, "heads"))
    return Moment(episode, episode.toss)


def to_closest_call(run: Run, moment: Moment, way: int) -> Moment:
    """Of the later requests, or the earlier, the one that comes nearest to its bound.

    That is the bound which smoothness follows from, or else any on a step, or else PRED's cost.
    """
    own, pred = run.tracks[run.star], run.tracks[PRED]
    claims = [claim for claim in own.algorithm.claims if isinstance(claim, StepBound)]
    if claims:
        chosen = [claim for claim in claims if claim.implies] or claims
        shares: NDArray[Any] = own.shares(chosen, run.cast.story)
    else:
        run.index()
        reached = slice(own.indexed + 1)
        costs = (np.diff(track.totals[reached], prepend=0) for track in (own, pred))
        shares = next(costs) / np.maximum(next(costs), 1)
    episode = run.episode(_best(shares, moment, way, "request"))
    return Moment(episode, episode.access)


def _best(scores: NDArray[Any], moment: Moment, way: int, what: str) -> int:
    """The request with the highest score that way, and the nearest of those."""
    ahead = scores[moment.number + 1 :] if way > 0 else scores[: moment.number][::-1]
    if not ahead.any():
        raise InputError(f"No {'later' if way > 0 else 'earlier'} {what} in this trace")
    return moment.number + way * (int(ahead.argmax()) + 1)
