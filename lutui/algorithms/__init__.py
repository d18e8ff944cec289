"""The list-update algorithms, by SPEC: built in, or a user's own."""

from lutui.engine.policy import POLICIES, Policy
from lutui.engine.user.loading import UserClass, is_users
from lutui.engine.user.policy import UserPolicy
from lutui.spec import Named

# These fill the catalogue, in the order in which tables and help list its entries.
from . import alg, pred, classical  # noqa: F401  # isort: skip

__all__ = ["POLICIES", "policy_named"]


def policy_named(spec: Named) -> Policy:
    if not isinstance(spec, str):
        return UserPolicy(UserClass.from_class(spec, "serve"))
    if is_users(spec):
        return UserPolicy(UserClass.from_spec(spec, "serve"))
    return POLICIES.build(spec)
