"""The view that a default sweep fits: chosen columns, skew evened out, rare levels merged, outliers set aside."""

from dataclasses import dataclass, replace

import numpy as np

from rowkin.features.batch import Features
from rowkin.features.cells import GAP, UNSEEN
from rowkin.features.encoder import Encoder
from rowkin.features.view import View
from rowkin.kernels.arrays import Floats, Ints, Mask
from rowkin.kernels.caches import cached_function
from rowkin.models.centres import Centres


@dataclass(frozen=True, eq=False)
class Preparation(View):
    encoder: Encoder
    """Of the view."""
    as_categories: list[str]
    """Numbers with two values."""
    origins: Floats
    units: Floats
    """Of each number's asinh; NaN for one that stays as it is."""
    merged_levels: dict[str, Ints]
    """For categories of very many levels, the code that each level has in the view."""
    rough: Centres | None = None
    outlier_distance: float = 0.0
    """A row further than this from every `rough` centre is an outlier."""

    def apply(self, features: Features) -> Features:
        viewed = self._transformed(features)
        outliers = self.outliers(viewed)
        if outliers is None or not outliers.any():
            return viewed
        return replace(viewed, weights=np.where(outliers, 0, viewed.weights))

    def outliers(self, viewed: Features) -> Mask | None:
        if self.rough is None:
            return None
        return _far_from(viewed, self.rough, self.outlier_distance)

    def _transformed(self, features: Features) -> Features:
        chosen = features.select(self.encoder.names)
        chosen = chosen.binning(self.as_categories) if self.as_categories else chosen
        codes = chosen.codes.copy() if self.merged_levels else chosen.codes
        for j, category in enumerate(self.encoder.coded):
            if category.name in self.merged_levels:
                codes[:, j] = np.append(self.merged_levels[category.name], [UNSEEN, GAP])[codes[:, j]]
        return chosen.recoded(self.encoder, warped_values(chosen.values, self.origins, self.units), codes)


def warped_values(values: Floats, origins: Floats, units: Floats) -> Floats:
    if len(skewed := np.flatnonzero(~np.isnan(units))):
        values = values.copy()
        values[:, skewed] = np.arcsinh((values[:, skewed] - origins[skewed]) / units[skewed])
    return values


@cached_function
def _far_from(features: Features, centres: Centres, distance: float) -> Mask:
    _, squares = centres.cheapest(features)
    return squares > distance**2
