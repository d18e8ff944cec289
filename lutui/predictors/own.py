"""Running a user's predictor: a class with `predict(self, request)`."""

from collections.abc import Sequence

from lutui.engine.batch import Batch
from lutui.engine.coins import Coins
from lutui.engine.epsilon import DEFAULT_K
from lutui.predictors.prediction import Predicting
from lutui.user.classes import UserClass
from lutui.user.loading import ClassFailure
from lutui.user.policy import FailedPrediction
from lutui.user.serving import PredictorRun


class UserPredicting(Predicting):
    scanned, scans = 2**17, False  # short batches, so that the bar moves

    def __init__(self, user: UserClass, names: Sequence[str], seed: int) -> None:
        self.user, self.names, self.coins = user, names, Coins(DEFAULT_K, seed)
        self.run = user.start(PredictorRun, names, self.coins)
        self._batches: list[Batch] = []

    def moves(self, batch: Batch) -> Batch:
        if self.user.isolated:  # a live list has no use for them
            self._batches.append(batch)
        try:
            moves, self.raw_cost = self.run.predict(batch)
        except ClassFailure as error:
            if not error.is_assertion:
                raise
            raise FailedPrediction.of(
                error, self.names, self.coins, self._batches
            ) from error.__cause__
        batch.to[:] = moves.to
        return batch._replace(starts=moves.starts, dropped=moves.dropped)
