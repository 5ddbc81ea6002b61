"""The view that a default sweep fits: chosen columns, skew evened out, rare levels merged, outliers set aside.

`rowkin.views` decides on it.
"""

from dataclasses import dataclass, replace

import numpy as np

from rowkin.features.batch import Features
from rowkin.features.cells import GAP, UNSEEN
from rowkin.features.encoder import Encoder
from rowkin.features.view import View, in_view
from rowkin.kernels.arrays import Floats, Ints, Mask
from rowkin.kernels.caches import cached_function
from rowkin.models.centres import Centres


@dataclass(frozen=True, eq=False)
class Preparation(View):
    encoder: Encoder
    """Of the view. It names the chosen columns."""
    as_categories: list[str]
    """The numbers that have only two values, and become categories."""
    asinh_origins: Floats
    """(the view's numbers,): see `asinh_transformed`."""
    asinh_units: Floats
    """(the view's numbers,), with NaN for a number that stays as it is."""
    merged_levels: dict[str, Ints]
    """For each category of very many levels, (levels,): the code that each level has in the view."""
    outlier_centres: Centres | None = None
    """Centres that cover the bulk of the rows, in the view. With none, no row is set aside."""
    outlier_distance: float = 0.0
    """A row that is further than this from every one of `outlier_centres` is an outlier."""

    def apply(self, features: Features) -> Features:
        """Outliers get the weight 0, so that no fit sees them."""
        viewed = self._transformed(features)
        return _weightless(viewed, self.outliers(viewed))

    def outliers(self, viewed: Features) -> Mask | None:
        if self.outlier_centres is None:
            return None
        return _is_far_from(viewed, self.outlier_centres, self.outlier_distance)

    def _transformed(self, features: Features) -> Features:
        chosen = features.select(self.encoder.names)
        if self.as_categories:
            chosen = chosen.binning(self.as_categories)
        values = asinh_transformed(chosen.values, self.asinh_origins, self.asinh_units)
        return chosen.recoded(self.encoder, values, self._merged_codes(chosen.codes))

    def _merged_codes(self, codes: Ints) -> Ints:
        if not self.merged_levels:
            return codes
        merged = codes.copy()
        for j, category in enumerate(self.encoder.coded):
            if category.name in self.merged_levels:
                # The two negative codes index from the end, where each finds itself.
                new_codes = np.append(self.merged_levels[category.name], [UNSEEN, GAP])
                merged[:, j] = new_codes[codes[:, j]]
        return merged


@dataclass(frozen=True, eq=False)
class OutlierGuard(View):
    """Leaves the rows as they are, but sets aside the outliers of a preparation. Other views can then follow."""

    preparation: Preparation

    def apply(self, features: Features) -> Features:
        # A copy, since a view's result is cached on its input, which must not come to hold itself.
        return _weightless(features.without_caches(), self.outliers(features))

    def outliers(self, viewed: Features) -> Mask | None:
        return self.preparation.outliers(in_view(viewed, self.preparation))


def _weightless(features: Features, outliers: Mask | None) -> Features:
    if outliers is None or not features.weights[outliers].any():
        return features
    return replace(features, weights=np.where(outliers, 0, features.weights))


def asinh_transformed(values: Floats, origins: Floats, units: Floats) -> Floats:
    """The (rows, numbers) values as asinh((x − origin) / unit), which evens out skew. A NaN unit leaves its column."""
    skewed = np.flatnonzero(~np.isnan(units))
    if not len(skewed):
        return values
    transformed = values.copy()
    transformed[:, skewed] = asinh(values[:, skewed], origins[skewed], units[skewed])
    return transformed


def asinh(values: Floats, origin: Floats | float, unit: Floats | float) -> Floats:
    """Nearly linear within a unit of the origin, and logarithmic beyond."""
    with np.errstate(over="ignore"):
        ratios = (values - origin) / unit
    return np.arcsinh(np.nan_to_num(ratios, nan=np.nan))


@cached_function
def _is_far_from(features: Features, centres: Centres, distance: float) -> Mask:
    """Kept with the rows, since every model that was fitted on the view asks."""
    _, squared_distances = centres.cheapest(features)
    return squared_distances > distance**2
