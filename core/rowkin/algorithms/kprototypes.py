"""k-prototypes (Huang 1998): squared distance on numbers + γ · mismatches on categories."""

from dataclasses import replace

from rowkin.algorithms.base import Context, Fits
from rowkin.algorithms.centres import fit_centres
from rowkin.features.encoder import Encoder
from rowkin.models.costs import MODE, CentreRule
from rowkin.specs.algorithms import KPrototypes


def fit(spec: KPrototypes, context: Context, ks: list[int]) -> Fits:
    encoder = context.table.encoder
    gamma = huang_gamma(encoder) if spec.gamma is None else spec.gamma
    fits = fit_centres(context, ks, CentreRule.of(encoder, MODE, gamma), spec.starts)
    return [replace(one, details=one.details | {"gamma": gamma}) for one in fits]


def huang_gamma(encoder: Encoder) -> float:
    """Half the mean standard deviation of the scaled numbers, or 1 if no number varies."""
    deviations = encoder.deviations / encoder.scales
    return float(deviations.mean() / 2) if deviations.any() else 1.0
