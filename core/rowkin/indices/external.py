"""Indices of agreement with `truth`. Each is a function of the table of clusters against classes."""

from statistics import fmean

from rowkin.statistics.contingency import Contingency


def ari(table: Contingency) -> float:
    return table.adjusted_rand


def nmi(table: Contingency) -> float:
    return table.mutual_information / fmean(table.entropies) if table.counts.size > 1 else 1.0


def ami(table: Contingency) -> float:
    if table.adjusted_rand == 1:
        return 1.0
    expected = table.expected_mutual_information
    return (table.mutual_information - expected) / (fmean(table.entropies) - expected)


def purity(table: Contingency) -> float:
    return table.counts.max(axis=1).sum() / table.counts.sum()


def variation_of_information(table: Contingency) -> float:
    return max(0.0, sum(table.entropies) - 2 * table.mutual_information)
