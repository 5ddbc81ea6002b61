"""Indices of agreement between algorithms. Outliers count as one more cluster."""

from statistics import fmean

from rowkin.indices.base import Undefined
from rowkin.indices.inputs import Statistics


def consensus(statistics: Statistics) -> float:
    if agreements := statistics.shared.agreements(statistics.k):
        return fmean(agreements)
    raise Undefined(f"No other candidate has {statistics.k} clusters.")
