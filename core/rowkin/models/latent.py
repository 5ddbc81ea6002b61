"""The mixtures of clustMD (McParland and Gormley 2016), where an ordinal is a latent Gaussian cut at thresholds."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from rowkin.features.batch import Features
from rowkin.kernels.arrays import Floats
from rowkin.kernels.caches import cached_function
from rowkin.models.mixture import MixtureFamily

LATENT_ROUNDS = 8
LEAST_DEVIATION = 0.05
MOST_FREE_LEVELS = 3
"""A mean and a deviation can give this many levels any shares, so such an ordinal is a plain multinomial."""


@dataclass(frozen=True, eq=False)
class LatentFamily(MixtureFamily):
    """Ordinals are the first categories of its encoder. In each cluster, their shares are those of a Gaussian."""

    thresholds: list[Floats]
    """For each ordinal, (levels + 1,): the bounds that give its levels their overall shares under a standard normal."""

    @staticmethod
    def view(features: Features) -> Features:
        return _ordinals_as_categories(features) if features.encoder.ordinals else features

    def shares(self, item_counts: Floats) -> Floats:
        shares = super().shares(item_counts)
        for first_item, thresholds in zip(self.encoder.first_items, self.thresholds, strict=False):
            levels = len(thresholds) - 1
            if levels > MOST_FREE_LEVELS:
                items = slice(first_item, first_item + levels)
                shares[:, items] = _latent_shares(shares[:, items], thresholds)
        return shares

    def parameter_count(self, k: int) -> int:
        """The shares of an ordinal with more levels are not all free, but for one cluster's, which set its bounds."""
        levels = [len(thresholds) - 1 for thresholds in self.thresholds]
        constrained = sum(max(0, count - MOST_FREE_LEVELS) for count in levels)
        return super().parameter_count(k) - (k - 1) * constrained


def _latent_shares(observed: Floats, thresholds: Floats) -> Floats:
    """(clusters, levels): the shares under the Gaussian that best fits each cluster's `observed` shares.

    The Gaussian is found by EM on the moments of the normal distribution truncated to each level.
    """
    mean = np.zeros((len(observed), 1))
    deviation = np.ones((len(observed), 1))
    for _ in range(LATENT_ROUNDS):
        z = (thresholds - mean) / deviation
        density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
        mass = np.maximum(np.diff(ndtr(z)), 1e-12)
        first_moment = (observed * -np.diff(density) / mass).sum(axis=1, keepdims=True)
        second_moment = (observed * (1 - np.diff(z * density) / mass)).sum(axis=1, keepdims=True)
        mean = mean + deviation * first_moment
        deviation = np.maximum(deviation * np.sqrt(np.abs(second_moment - first_moment**2)), LEAST_DEVIATION)
    return np.maximum(np.diff(ndtr((thresholds - mean) / deviation)), 1e-9)


@cached_function
def _ordinals_as_categories(features: Features) -> Features:
    return features.binning(features.encoder.ordinals)
