"""clustMD's family of mixtures, in which an ordinal is a latent Gaussian cut at fixed thresholds."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from rowkin.features.batch import Features
from rowkin.kernels.arrays import Floats
from rowkin.kernels.caches import cached_function
from rowkin.models.mixture import MixtureFamily

LATENT_ROUNDS = 8
LEAST_DEVIATION = 0.05


@dataclass(frozen=True, eq=False)
class LatentFamily(MixtureFamily):
    cuts: list[Floats]
    """For each ordinal, the thresholds that give its levels their overall shares under a standard normal."""

    @staticmethod
    def view(features: Features) -> Features:
        return _with_ordinals_binned(features) if features.encoder.ordinals else features

    def shares(self, counts: Floats) -> Floats:
        shares = super().shares(counts)
        for first, cuts in zip(self.encoder.first_items, self.cuts, strict=False):
            levels = slice(first, first + len(cuts) - 1)
            if len(cuts) > 4:  # With up to three levels, a mean and a deviation can give any shares.
                shares[:, levels] = _latent_shares(shares[:, levels], cuts)
        return shares

    def parameter_count(self, k: int) -> int:
        spared = [len(cuts) - 4 for cuts in self.cuts if len(cuts) > 4]
        return super().parameter_count(k) - (k - 1) * sum(spared)


def _latent_shares(observed: Floats, cuts: Floats) -> Floats:
    """Each cluster's best-fitting Gaussian for the observed shares, by EM on truncated moments, as shares again."""
    mean, deviation = np.zeros((len(observed), 1)), np.ones((len(observed), 1))
    for _ in range(LATENT_ROUNDS):
        z = (cuts - mean) / deviation
        density, mass = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi), np.maximum(np.diff(ndtr(z)), 1e-12)
        first = (observed * -np.diff(density) / mass).sum(axis=1, keepdims=True)
        second = (observed * (1 - np.diff(z * density) / mass)).sum(axis=1, keepdims=True)
        mean = mean + deviation * first
        deviation = np.maximum(deviation * np.sqrt(np.abs(second - first**2)), LEAST_DEVIATION)
    return np.maximum(np.diff(ndtr((cuts - mean) / deviation)), 1e-9)


@cached_function
def _with_ordinals_binned(features: Features) -> Features:
    return features.binning(features.encoder.ordinals)
