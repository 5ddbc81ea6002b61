"""Indices of soft memberships and of the mixture's likelihood."""

import numpy as np

from rowkin.indices.base import Undefined
from rowkin.indices.inputs import Statistics
from rowkin.partitions.partition import MembershipSums


def fpc(statistics: Statistics) -> float:
    """Bezdek's fuzzy partition coefficient: Σ u² / n."""
    return _membership_sums(statistics).squares.sum() / statistics.sizes.sum()


def partition_entropy(statistics: Statistics) -> float:
    """−Σ u·log u / n."""
    return _membership_sums(statistics).entropy / statistics.sizes.sum()


def bic(statistics: Statistics) -> float:
    """−2·log L + parameters·log n, with numbers in their scaled units."""
    sums, fit = statistics.partition.memberships, statistics.partition.fit
    if sums is None or sums.log_likelihood is None or fit is None:
        raise Undefined("Only a mixture has a likelihood.")
    return -2 * sums.log_likelihood + fit.model.parameter_count * np.log(statistics.sizes.sum())


def icl(statistics: Statistics) -> float:
    return bic(statistics) + 2 * _membership_sums(statistics).entropy


def _membership_sums(statistics: Statistics) -> MembershipSums:
    if statistics.partition.memberships is None:
        raise Undefined("Only fuzzy and mixture results have memberships.")
    return statistics.partition.memberships
