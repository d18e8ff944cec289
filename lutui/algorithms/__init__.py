"""The list-update algorithms, by SPEC: built in, or a user's own."""

from lutui.engine.algorithm import ALGORITHMS, Algorithm
from lutui.engine.user.loading import UserClass, is_users
from lutui.engine.user.policy import UserPolicy
from lutui.spec import Named

# These fill the catalogue, in the order in which tables and help list its entries.
from . import alg, pred, classical  # noqa: F401  # isort: skip

__all__ = ["ALGORITHMS", "algorithm_named"]


DEFAULT_ALGORITHM = "alg"  # on stage, and in `verify`


def algorithm_named(spec: Named) -> Algorithm:
    if not isinstance(spec, str):
        if issubclass(spec, Algorithm):
            return spec()
        return UserPolicy(UserClass.from_class(spec, "serve"))
    if is_users(spec):
        return UserPolicy(UserClass.from_spec(spec, "serve"))
    return ALGORITHMS.build(spec)
