"""Indices of agreement between algorithms. Outliers count as one more cluster."""

from statistics import fmean

from rowkin.indices import Undefined
from rowkin.statistics.shared import Statistics


def consensus(statistics: Statistics) -> float:
    if agreements := statistics.shared.agreements(statistics.k):
        return fmean(agreements)
    raise Undefined(f"No other candidate has {statistics.k} clusters.")
