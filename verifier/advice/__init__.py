"""Checks every bound that the lecture notes claim."""

from collections.abc import Mapping

from lutui.advice import binpack, search, ski
from verifier.advice.enumerated import check_search, check_ski
from verifier.advice.packings import check_packing
from verifier.report import Report

__all__ = ["check", "check_packing", "check_search", "check_ski"]


def check(
    seed: int = 0,
    searchers: Mapping[str, search.Searcher] = search.ALGORITHMS,
    rules: Mapping[str, ski.BuyingRule] = ski.ALGORITHMS,
    packers: Mapping[str, binpack.Packer] = binpack.ALGORITHMS,
) -> Report:
    """The seed picks the bin-packing inputs; search and ski rental are enumerated."""
    return Report([*check_search(searchers), *check_ski(rules), *check_packing(seed, packers)])
