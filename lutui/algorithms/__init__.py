"""The list-update algorithms, by SPEC: built in, or a user's own."""

from lutui.engine.algorithm import ALGORITHMS, Algorithm
from lutui.support.spec import Named, checked_spec, is_users
from lutui.user.classes import UserClass
from lutui.user.policy import UserPolicy

# These fill the catalogue, in the order in which tables and help list its entries.
from . import alg, switching, pred, classical  # noqa: F401  # isort: skip

__all__ = ["ALGORITHMS", "algorithm_named"]


DEFAULT_ALGORITHM = "alg"  # in the app, and in `verify`


def algorithm_named(spec: Named, isolated: bool = True) -> Algorithm:
    """The algorithm that a SPEC names. A user's class runs in this process unless `isolated`."""
    spec = checked_spec(spec)
    if isinstance(spec, str) and not is_users(spec):
        return ALGORITHMS.build(spec)
    if isinstance(spec, type) and issubclass(spec, Algorithm):
        return spec()
    return UserPolicy(UserClass.named(spec, "serve", isolated))
