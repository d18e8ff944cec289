"""Confidence intervals for a mean."""

import math
import statistics
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np


class Interval(NamedTuple):
    """A mean, with the ends of its confidence interval."""

    mean: float
    low: float
    high: float


def confidence_interval(values: Sequence[float], confidence: float = 0.95) -> Interval:
    """Student's two-sided interval for the mean of two or more values."""
    mean = statistics.fmean(values)
    spread = math.sqrt(sum((value - mean) ** 2 for value in values) / (len(values) - 1))
    margin = student_t(confidence, len(values) - 1) * spread / math.sqrt(len(values))
    return Interval(mean, mean - margin, mean + margin)


@cache
def student_t(confidence: float, degrees: int) -> float:
    """The t with P(|T| ≤ t) = confidence. With T = √ν·tan θ, θ has density ∝ cos^(ν−1) θ."""
    angles = np.linspace(0, min(math.pi / 2, 12 / math.sqrt(degrees)), 20_001)
    density = np.cos(angles) ** (degrees - 1)
    mass = np.concatenate([[0], np.cumsum(density[1:] + density[:-1])])
    return math.sqrt(degrees) * math.tan(np.interp(confidence * mass[-1], mass, angles))
