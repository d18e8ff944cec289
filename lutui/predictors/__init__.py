"""The predictors, by SPEC: built in, recorded in a trace, or a user's own."""

from lutui.engine.rule import Rule
from lutui.predictors.prediction import PREDICTORS
from lutui.support.spec import Named, checked_spec, is_users
from lutui.user.classes import UserClass

# These fill the catalogue, in the order in which tables and help list its entries.
from . import learning, clairvoyant  # noqa: F401  # isort: skip

__all__ = ["PREDICTORS", "foresight", "predictor_named"]

DEFAULT_PREDICTOR = "decay"
OWN_PREDICTION = "trace"  # the name of the prediction that a trace records


def predictor_named(spec: Named, isolated: bool = True) -> Rule | UserClass:
    """The predictor that a SPEC names. A user's class runs in this process unless `isolated`."""
    spec = checked_spec(spec)
    if isinstance(spec, str) and not is_users(spec):
        return PREDICTORS.build(spec)
    return UserClass.named(spec, "predict", isolated)


def foresight(predictor: Rule | UserClass) -> str:
    """What the predictor knows that no real one could, if anything."""
    if isinstance(predictor, clairvoyant.TrueOrder):
        return "knows the distribution"
    return "sees the future" if isinstance(predictor, Rule) and predictor.sees_future else ""
