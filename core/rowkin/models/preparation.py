"""The view that a default sweep fits: chosen columns, skew evened out, rare levels merged, outliers set aside.

`rowkin.selection.preparation` decides on it.
"""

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
        outliers = self.outliers(viewed)
        if outliers is None or not outliers.any():
            return viewed
        return replace(viewed, weights=np.where(outliers, 0, viewed.weights))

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


def asinh_transformed(values: Floats, origins: Floats, units: Floats) -> Floats:
    """The (rows, numbers) values as asinh((x − origin) / unit), which evens out skew. A NaN unit leaves its column."""
    skewed = np.flatnonzero(~np.isnan(units))
    if not len(skewed):
        return values
    transformed = values.copy()
    transformed[:, skewed] = np.arcsinh((values[:, skewed] - origins[skewed]) / units[skewed])
    return transformed


@cached_function
def _is_far_from(features: Features, centres: Centres, distance: float) -> Mask:
    """Kept with the rows, since every model that was fitted on the view asks."""
    _, squared_distances = centres.cheapest(features)
    return squared_distances > distance**2
