"""The app's panels as rows of text, for the files whose scene opens them."""

from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from lutui.replay import gauges
from lutui.replay.frames import Cursor
from lutui.replay.run import Run
from lutui.support.text import isolated, visible

NAME_WIDTH = 14  # cells, as in a sentence


class Row(NamedTuple):
    """One figure of a panel."""

    label: str
    value: str
    share: float | None = None  # of its bar, if it has one


class Panel(NamedTuple):
    """One panel at one step."""

    title: str
    rows: list[Row]
    note: str = ""

    def __str__(self) -> str:
        rows = "; ".join(f"{row.label}: {row.value}" for row in self.rows)
        return " ".join(f"{part}." for part in (self.title, rows, self.note) if part)


class Panels:
    """Fills in a run's panels at cursors in order, with slow figures worked out once a request."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._odds = gauges.Odds(-1, {})  # the latest
        self._optimum_after = cache(partial(gauges.optimum, run))

    def at(self, cursor: Cursor) -> list[Panel]:
        """The panels that the scene has open at the cursor, but for the pseudocode and the plot."""
        makers = {"costs": self.costs, "bounds": self.bounds, "item": self.item, "odds": self.odds}
        opened = self.run.cue(cursor.number).panels or ()
        return [panel for name in makers if name in opened for panel in makers[name](cursor)]

    def costs(self, cursor: Cursor) -> Iterator[Panel]:
        """What each list has paid for accesses, and for swaps."""
        rows = [
            Row(self.run.labels[spec], f"{cost.access:,} + {cost.paid_swaps:,} = {cost.total:,}")
            for spec, cost in cursor.costs.items()
        ]
        yield Panel("Accesses + paid swaps", rows)

    def bounds(self, cursor: Cursor) -> Iterator[Panel]:
        """How near the run is to each of the primary algorithm's bounds."""
        run = self.run
        metrics, best = gauges.step_metrics(run, cursor), self._optimum_after(cursor.served)
        rows = [
            Row(
                visible(gauge.title),
                visible((gauge.brief or gauge.statement) + (gauge.note and f" ({gauge.note})")),
                gauge.shares and gauge.shares[0],
            )
            for gauge in gauges.gauges(run, cursor, metrics, best)
        ]
        yield Panel(f"{run.labels[run.primary]}'s bounds", rows, "" if rows else "None is claimed")

    def item(self, cursor: Cursor) -> Iterator[Panel]:
        """The details of the watched item, or else of the one that the step is about."""
        if (item := inspected_item(self.run, cursor)) is not None:
            details = self.run.explainer.item_details(cursor, item)
            yield Panel(f"Item {self._name(item)}", [Row(d.label, d.value) for d in details])

    def odds(self, cursor: Cursor) -> Iterator[Panel]:
        """The items that are likeliest to be last, and the mean cost."""
        title = f"Chance that {self.run.labels[self.run.primary]} has it last"
        # Once the ways for the coins to fall are too many, they stay so.
        if self._odds.served != cursor.served and self._odds.last is not None:
            self._odds = gauges.odds(self.run, cursor.served)
        served, last, mean, pred = self._odds
        if last is None:
            yield Panel(title, [], "Too many ways for the coins to fall")
            return
        likeliest = sorted(last, key=last.__getitem__, reverse=True)[: gauges.MOST_ODDS_LISTED]
        rows = [
            Row(self._name(item), f"{last[item]:.0%}", last[item]) for item in sorted(likeliest)
        ]
        when = f"after request {served:,}" if served else "at the start"
        yield Panel(
            title, rows, f"Over all coins, {when}: mean cost {mean:,.2f}; PRED's is {pred:,}"
        )

    def _name(self, item: int) -> str:
        return isolated(self.run.lineup.short_name(item, NAME_WIDTH))


def inspected_item(run: Run, cursor: Cursor) -> int | None:
    """The item that the scene watches, or else the one that the cursor's frame is about."""
    watched = run.watched(cursor.number)
    return cursor.subject if watched is None else watched
