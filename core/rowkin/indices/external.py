"""Indices of agreement with `truth`. Each is a function of the table of clusters against classes.

I is the mutual information of the clusters U and the classes V, and H is entropy.
"""

from statistics import fmean

from rowkin.statistics.contingency import Contingency


def ari(table: Contingency) -> float:
    """The adjusted Rand index: (RI − expected RI) / (best RI − expected RI) (Hubert and Arabie 1985)."""
    return table.adjusted_rand


def nmi(table: Contingency) -> float:
    """Normalised mutual information: I / mean(H(U), H(V)) (Strehl and Ghosh 2002). The mean here is arithmetic."""
    if table.counts.size <= 1:  # One cluster and one class agree, though neither has any entropy.
        return 1.0
    return table.mutual_information / fmean(table.entropies)


def ami(table: Contingency) -> float:
    """Adjusted mutual information: (I − E[I]) / (mean(H(U), H(V)) − E[I]) (Vinh, Epps and Bailey 2010)."""
    if table.adjusted_rand == 1:  # The same partition twice, for which the formula can be 0 / 0.
        return 1.0
    expected = table.expected_mutual_information
    return (table.mutual_information - expected) / (fmean(table.entropies) - expected)


def purity(table: Contingency) -> float:
    """Σᵢ maxⱼ nᵢⱼ / n, where nᵢⱼ is the rows of cluster i that are in class j (Zhao and Karypis 2001)."""
    return table.counts.max(axis=1).sum() / table.counts.sum()


def variation_of_information(table: Contingency) -> float:
    """H(U) + H(V) − 2·I, in nats (Meilă 2007)."""
    return max(0.0, sum(table.entropies) - 2 * table.mutual_information)
