"""Indices of agreement between algorithms. Outliers count as one more cluster."""

from statistics import fmean

from rowkin.indices.base import Undefined
from rowkin.indices.inputs import Statistics


def consensus(statistics: Statistics) -> float:
    """The mean ARI over the pairs of partitions that have this k (Vinh and Epps 2009, who take the sum)."""
    agreements = statistics.agreements
    if not agreements:
        raise Undefined(f"No other candidate has {statistics.k} clusters.")
    return fmean(agreements)
