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

PSEUDO_COUNT = 0.5
"""For each level, so that no two thresholds coincide."""
OUTERMOST_THRESHOLD = 40
"""Stands for infinity, which would give NaN in the truncated moments."""


def fit(spec: ClustMD, context: Context, ks: list[int]) -> Fits:
    cells_per_row = 2 * len(context.table.encoder.names)
    return fit_family(context, ks, _latent_family, spec.starts, cells_per_row)


def _latent_family(features: Features) -> LatentFamily:
    view = LatentFamily.view(features)
    ordinals = [number for number in features.encoder.numbers if number.levels]
    # The ordinals are the first of the view's categories.
    thresholds = [_thresholds(view, column) for column in range(len(ordinals))]
    diagonal = MixtureFamily.of(view, "diagonal")
    inherited = {field.name: getattr(diagonal, field.name) for field in fields(diagonal)}
    return LatentFamily(**inherited, thresholds=thresholds)


def _thresholds(features: Features, column: int) -> Floats:
    """(levels + 1,): where to cut a standard normal so that each level gets its share of the rows."""
    levels = len(features.encoder.categories[column].levels)
    gaps_then_levels = np.bincount(features.codes[:, column] + 1, features.weights, levels + 1)
    counts = gaps_then_levels[1:] + PSEUDO_COUNT
    inner = ndtri(np.cumsum(counts)[:-1] / counts.sum())
    return np.concatenate([[-OUTERMOST_THRESHOLD], inner, [OUTERMOST_THRESHOLD]])
