"""clustMD (McParland and Gormley 2016): a diagonal Gaussian mixture over observed and latent numbers.

An ordinal is a latent Gaussian cut at fixed thresholds. A binary or nominal column is a probit with one free mean for
each level but the first, which can give any shares; so its maximum likelihood is the multinomial's, with no simulation.
"""

from dataclasses import dataclass, fields

import numpy as np
from scipy.special import ndtr, ndtri

from rowkin.algorithms import Context, Fits
from rowkin.algorithms.mixture import fit_family
from rowkin.arrays import Floats
from rowkin.features.batch import Features
from rowkin.models.mixture import Family
from rowkin.specs.algorithms import ClustMD

LATENT_ROUNDS = 8
LEAST_DEVIATION = 0.05


@dataclass(frozen=True, eq=False)
class LatentFamily(Family):
    cuts: list[Floats]
    """For each ordinal, the thresholds that give its levels their overall shares under a standard normal."""

    @staticmethod
    def view(features: Features) -> Features:
        ordinals = [number.name for number in features.encoder.numbers if number.levels]
        return features.shared("ordinals as categories", lambda: features.binning(ordinals)) if ordinals else features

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


def fit(spec: ClustMD, context: Context, ks: list[int]) -> Fits:
    def family(features: Features) -> Family:
        view = LatentFamily.view(features)
        ordinals = sum(bool(number.levels) for number in features.encoder.numbers)  # The view has them first.
        cuts = [_cuts(view, column) for column in range(ordinals)]
        plain = Family.of(view, "diagonal")
        return LatentFamily(**{field.name: getattr(plain, field.name) for field in fields(plain)}, cuts=cuts)

    return fit_family(context, ks, family, spec.starts, 2 * len(context.table.encoder.names))


def _cuts(features: Features, column: int) -> Floats:
    levels = len(features.encoder.categories[column].levels)
    counts = np.bincount(features.codes[:, column] + 1, features.weights, levels + 1)[1:] + 0.5
    return np.concatenate([[-40], ndtri(np.cumsum(counts)[:-1] / counts.sum()), [40]])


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
