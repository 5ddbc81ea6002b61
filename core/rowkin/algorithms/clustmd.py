"""clustMD (McParland and Gormley 2016): a diagonal Gaussian mixture over observed and latent numbers.

An ordinal is a latent Gaussian cut at fixed thresholds. A binary or nominal column is a probit with one free mean for
each level but the first, which can give any shares; so its maximum likelihood is the multinomial's, with no simulation.
"""

from dataclasses import fields

import numpy as np
from scipy.special import ndtri

from rowkin.algorithms.base import Context, Fits
from rowkin.algorithms.mixture import fit_family
from rowkin.features.batch import Features
from rowkin.kernels.arrays import Floats
from rowkin.models.latent import LatentFamily
from rowkin.models.mixture import MixtureFamily
from rowkin.specs.algorithms import ClustMD


def fit(spec: ClustMD, context: Context, ks: list[int]) -> Fits:
    def family(features: Features) -> MixtureFamily:
        view = LatentFamily.view(features)
        ordinals = sum(bool(number.levels) for number in features.encoder.numbers)  # The view has them first.
        cuts = [_cuts(view, column) for column in range(ordinals)]
        plain = MixtureFamily.of(view, "diagonal")
        return LatentFamily(**{field.name: getattr(plain, field.name) for field in fields(plain)}, thresholds=cuts)

    return fit_family(context, ks, family, spec.starts, 2 * len(context.table.encoder.names))


def _cuts(features: Features, column: int) -> Floats:
    levels = len(features.encoder.categories[column].levels)
    counts = np.bincount(features.codes[:, column] + 1, features.weights, levels + 1)[1:] + 0.5
    return np.concatenate([[-40], ndtri(np.cumsum(counts)[:-1] / counts.sum()), [40]])
