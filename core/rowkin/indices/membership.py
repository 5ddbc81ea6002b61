"""Indices of the soft memberships u of rows in clusters, and of the mixture's likelihood L."""

import numpy as np

from rowkin.indices.base import Undefined
from rowkin.indices.inputs import Statistics
from rowkin.partitions.partition import MembershipSums


def fpc(statistics: Statistics) -> float:
    """The fuzzy partition coefficient: Σ u² / n (Bezdek 1981)."""
    return _membership_sums(statistics).squares.sum() / statistics.sizes.sum()


def partition_entropy(statistics: Statistics) -> float:
    """−Σ u·log u / n (Bezdek 1981)."""
    return _membership_sums(statistics).entropy / statistics.sizes.sum()


def bic(statistics: Statistics) -> float:
    """The Bayesian information criterion: −2·log L + parameters·log n (Schwarz 1978). L is of the scaled numbers."""
    sums = statistics.partition.memberships
    fit = statistics.partition.fit
    if sums is None or sums.log_likelihood is None or fit is None:
        raise Undefined("Only a mixture has a likelihood.")
    return -2 * sums.log_likelihood + fit.model.parameter_count * np.log(statistics.sizes.sum())


def icl(statistics: Statistics) -> float:
    """The integrated completed likelihood: BIC − 2·Σ u·log u (Biernacki, Celeux and Govaert 2000)."""
    return bic(statistics) + 2 * _membership_sums(statistics).entropy


def _membership_sums(statistics: Statistics) -> MembershipSums:
    if statistics.partition.memberships is None:
        raise Undefined("Only fuzzy and mixture results have memberships.")
    return statistics.partition.memberships
