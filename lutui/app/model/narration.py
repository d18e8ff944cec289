"""One plain sentence for each frame, with the real numbers."""

from lutui.algorithms.alg.lists import Line, Move
from lutui.app.model.board import list_of
from lutui.app.model.episode import Beat
from lutui.app.model.moment import Moment
from lutui.app.model.names import ALG, LABELS, PRED, short
from lutui.text import counted

QUOTE = "\0"  # stands on both sides of each item's name, where it can be no part of the name


def narrate(moment: Moment) -> str:
    frame, teller = moment.frame, _Teller(moment)
    if moment.move is None:
        text = teller.standstill()
    else:
        text = teller.swap(moment.move) if moment.midway else teller.move(moment.move)
    if frame.turns > 1:
        text = f"[{frame.turn:,} of {frame.turns:,}] {text}"
    if moment.ends_request and moment.number:
        text += f" The request cost ALG {moment.paid_now(ALG):,}, PRED {moment.paid_now(PRED):,}."
    return text


class _Teller:
    def __init__(self, moment: Moment) -> None:
        self.moment, self.k = moment, moment.run.k
        self.before, self.board = moment.before, moment.board

    def name(self, item: int) -> str:
        return QUOTE + short(self.moment.run.trace.names[item], 14) + QUOTE

    def standstill(self) -> str:
        moment, k, item = self.moment, self.k, self.moment.episode.item
        if item is None:
            return (
                "ALG follows the predictor's list, PRED, as far as that is safe: no item may sit "
                f"more than {k} times as deep as in the cautious list, MTF_ε. "
                "Press → to step, space to play, ? for help."
            )
        e, (_, x, y, z, _) = self.name(item), self.board.standing(item)
        match moment.frame.line:
            case Beat.LAZY:
                swaps = sum(frame.line is Line.PRED_SWAP for frame in moment.episode.frames)
                return (
                    f"{e} is requested. The predictor has reordered its list. PRED is lazy, and "
                    f"only now pays for the part that matters to {e}: {counted(swaps, 'swap')}."
                )
            case Beat.ACCESS:
                less = moment.run.partial
                return (
                    f"{e} is requested. ALG finds it at position {x:,} and pays {x - less:,}; "
                    f"PRED pays {y - less:,} and MTF_ε {z - less:,}."
                )
            case Line.PRED_MOVE:
                return f"The predictor is content: PRED leaves {e} at position {y:,}."
            case Line.FOLLOW if x == 1:
                return f"ALG has {e} at its front already."
            case Line.FOLLOW:
                ahead = self.name(self.board.item(ALG, x - 1))
                return f"ALG leaves {e} at {x:,}: next comes {ahead}, which PRED too has before it."
            case Line.REPAIR_II:
                return f"No item is over {k} times as deep as in MTF_ε, so II needs no repair."
            case Beat.COIN if moment.coin:
                return f"Heads (chance 1/{k}): this time ALG trusts the request over the predictor."
            case Beat.COIN:
                return f"Tails (chance {k - 1}/{k}): nothing more moves."
            case Line.MTF_MOVE:
                return f"MTF_ε has {e} at its front already."
            case Line.RESCUE:
                return f"{e} is at {x:,}, within the first 1/ε = {k:,}, so it needs no rescue."
            case Line.REPAIR_I:
                return "No item has too many others wrongly ahead of it, so I needs no repair."
        return f"For {e}, {'; '.join(map(self._rival, moment.episode.outcomes))}."

    def _rival(self, spec: str) -> str:
        moment, item = self.moment, self.moment.episode.item or 0
        text = f"{short(moment.run.tracks[spec].label, 20)} pays {moment.paid_now(spec):,}"
        source, target = self.before.position(spec, item), self.board.position(spec, item)
        if len(moment.episode.outcomes) > 2 or source == target:
            return text
        return f"{text} and moves it from {source:,} to {target:,}"

    def swap(self, move: Move) -> str:
        spec, moment = list_of(move), self.moment
        passed = self.name(self.board.item(spec, move.target + 1))
        return (
            f"Swap {moment.swaps:,} of {moment.frame.swaps:,}: in {LABELS[spec]}, "
            f"{self.name(move.item)} passes {passed}, {'for 1' if move.paid else 'for free'}."
        )

    def move(self, move: Move) -> str:
        k, e, was = self.k, self.name(move.item), self.before.standing(move.item)
        way = f"from {move.source:,} to {move.target:,}"
        passed = self.name(self.before.item(list_of(move), move.source - 1))
        match move.line:
            case Line.PRED_MOVE:
                return f"The predictor expects {e} again: PRED moves it {way}, for free." + (
                    self._breach(move.item)
                )
            case Line.FOLLOW:
                items = counted(move.source - move.target, "item")
                return (
                    f"ALG follows for free: {e} passes {items} that PRED has behind it, {way}."
                    + self._next_breach()
                )
            case Line.REPAIR_II:
                return (
                    f"{e} is at {was.x:,}, over {k} times its position {was.z:,} in MTF_ε "
                    f"(II: {was.ii}), so ALG pays 1 to swap it past {passed}."
                )
            case Line.MTF_MOVE:
                return f"MTF_ε moves {e} from {move.source:,} to its front." + (
                    self._breach(move.item)
                )
            case Line.RESCUE:
                return (
                    f"ALG rescues {e}, whatever PRED says: for free, {way}, which is 1/ε."
                    + self._next_breach()
                )
            case Line.REPAIR_I:
                return (
                    f"{e}, at {was.x:,}, has {counted(was.inv, 'item')} ahead that PRED puts "
                    f"behind it: too many (I: {was.i}). ALG pays 1 to swap it past {passed}."
                )
            case Line.PRED_SWAP:
                now = self.board.standing(move.item)
                after = self._breach(move.item) or f" I still holds ({now.i}), so ALG does nothing."
                return f"PRED pays 1 for {e} to pass {passed}.{after}"
        return self._algorithm_2(move, e, passed)

    def _algorithm_2(self, move: Move, j: str, q: str) -> str:
        was = self.before.standing(move.item)
        if move.line is Line.SWAP_QJ:
            return (
                f"{j} breaks I ({was.i}), and {q} before it is not on a red position: "
                f"ALG pays 1 to swap them."
            )
        if move.paid == 1:
            return f"ALG pays 1 more to put {j} back on its red position, ahead of {q}."
        pushed = self.board.standing(self.before.item(ALG, move.source - 1))
        verdict = "breaks" if move.line is Line.ORDER_JQP else "still meets"
        return (
            f"{j} breaks I ({was.i}), and {q} before it is on a red position: ALG pays 2 to take "
            f"{j} past two items. {q} {verdict} II ({pushed.ii})."
        )

    def _next_breach(self) -> str:
        """What the next frame will repair."""
        following = self.moment.episode.frames[self.moment.index + 1]
        return self._breach(following.move.item) if following.repairs and following.move else ""

    def _breach(self, item: int) -> str:
        standing = self.board.standing(item)
        if not standing.broken:
            return ""
        which, numbers = ("II", standing.ii) if standing.slack_ii < 0 else ("I", standing.i)
        return f" Now {self.name(item)} breaks {which} ({numbers})."
