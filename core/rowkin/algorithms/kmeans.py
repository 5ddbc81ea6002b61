"""k-means: squared Euclidean distance to each cluster's mean."""

from rowkin.algorithms import Context, Fits
from rowkin.algorithms.lloyd import fit_centres
from rowkin.models.costs import MEAN, Rule
from rowkin.specs.algorithms import KMeans


def fit(spec: KMeans, context: Context, ks: list[int]) -> Fits:
    return fit_centres(context, ks, Rule.of(context.table.encoder, MEAN), spec.starts)
