"""Indices of agreement with `truth` or between algorithms. Outliers count as one more cluster."""

from statistics import fmean

from rowkin.contingency import Contingency
from rowkin.indices import Undefined
from rowkin.statistics.shared import Statistics


def consensus(statistics: Statistics) -> float:
    if agreements := statistics.shared.agreements(statistics.k):
        return fmean(agreements)
    raise Undefined(f"No other candidate has {statistics.k} clusters.")


def ari(statistics: Statistics) -> float:
    return _table(statistics).adjusted_rand


def nmi(statistics: Statistics) -> float:
    table = _table(statistics)
    return table.mutual_information / fmean(table.entropies) if table.counts.size > 1 else 1.0


def ami(statistics: Statistics) -> float:
    table = _table(statistics)
    if ari(statistics) == 1:
        return 1.0
    expected = table.expected_mutual_information
    return (table.mutual_information - expected) / (fmean(table.entropies) - expected)


def purity(statistics: Statistics) -> float:
    counts = _table(statistics).counts
    return counts.max(axis=1).sum() / counts.sum()


def variation_of_information(statistics: Statistics) -> float:
    table = _table(statistics)
    return max(0.0, sum(table.entropies) - 2 * table.mutual_information)


def _table(statistics: Statistics) -> Contingency:
    if statistics.against_truth is None:
        raise Undefined("It needs `truth`.")
    if not statistics.against_truth.counts.size:
        raise Undefined("No row has both a cluster and a value of `truth`.")
    return statistics.against_truth
