"""The list-update algorithms, by SPEC: built in, or a user's own."""

from lutui.engine.algorithm import ALGORITHMS, Algorithm
from lutui.engine.user.instance import own_class
from lutui.engine.user.policy import UserPolicy
from lutui.spec import Named, is_users

# These fill the catalogue, in the order in which tables and help list its entries.
from . import alg, switching, pred, classical  # noqa: F401  # isort: skip

__all__ = ["ALGORITHMS", "algorithm_named"]


DEFAULT_ALGORITHM = "alg"  # on stage, and in `verify`


def algorithm_named(spec: Named) -> Algorithm:
    if isinstance(spec, str) and not is_users(spec):
        return ALGORITHMS.build(spec)
    if isinstance(spec, type) and issubclass(spec, Algorithm):
        return spec()
    return UserPolicy(own_class(spec, "serve"))
