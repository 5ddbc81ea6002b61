"""Every distance as one of five forms over a block of numbers and a list of items."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rowkin.features.batch import Features
from rowkin.features.encoder import Encoder
from rowkin.features.famd import Famd
from rowkin.features.view import in_view
from rowkin.kernels.arrays import Floats, Ints

EUCLIDEAN, MANHATTAN, GOWER, COSINE, JACCARD = range(5)
SINGLE_PRECISION_ROWS = 4000


class Space(NamedTuple):
    form: int
    numbers: Floats
    """Under Gower these include the category codes, whose differences count as 1, and NaN marks a gap."""
    number_weights: Floats
    starts: Ints
    ids: Ints
    item_weights: Floats
    masses: Floats
    """Each row's summed item weights; under cosine, its length; under Gower, 1 if it has a gap."""

    @property
    def rows(self) -> int:
        return len(self.masses)

    @property
    def width(self) -> float:
        """The cells that one comparison reads."""
        return self.numbers.shape[1] + len(self.ids) / max(1, self.rows)

    def suits_single_precision(self) -> bool:
        """Only where it saves real time, and neighbouring rows are far apart compared with the rounding."""
        if self.rows < SINGLE_PRECISION_ROWS or self.form == COSINE or (self.item_weights % 0.25).any():
            return False
        if not self.numbers.shape[1] or self.form == GOWER:
            return self.width >= 5
        some = self.numbers[:-1][:: self.rows // 500]
        steps = np.linalg.norm(self.numbers[1:][:: self.rows // 500] - some, axis=1)
        size = np.quantile(np.linalg.norm(some, axis=1), 0.99)
        in_range = size > 1e-12 and max(self.numbers.max(), -self.numbers.min()) < 1e12
        return bool(self.form == EUCLIDEAN and self.width >= 5 and in_range and size < 50 * np.quantile(steps, 0.1))

    def single(self) -> "Space":
        """In float32, which is twice as fast."""
        fields = ("numbers", "number_weights", "item_weights", "masses")
        with np.errstate(over="ignore"):
            return self._replace(**{name: getattr(self, name).astype(np.float32) for name in fields})


@dataclass(frozen=True, eq=False)
class Metric:
    distance: str
    famd: Famd | None = None
    mismatch: float = 2.0
    """What a mismatched category adds to the squared Euclidean distance. One-hot columns add 2."""
    gaps_match: bool = False
    """Under Jaccard, a gap is an item of its own."""

    @classmethod
    def plain(cls, encoder: Encoder, mismatch: float = 2.0) -> "Metric":
        """Euclidean, except on baskets, where that would mostly measure their lengths."""
        return cls("jaccard") if encoder.has_baskets else cls("euclidean", mismatch=mismatch)

    def euclidean(self) -> "Metric":
        """The view for centroids and Ward's linkage."""
        return self if self.distance in ("euclidean", "famd") else Metric("euclidean")

    def view(self, features: Features) -> Features:
        """The features that this distance reads."""
        if self.famd:
            return in_view(features, self.famd)
        if self.gaps_match:
            return features.binned.gaps_as_levels
        return features.binned if self.distance in ("hamming", "jaccard") else features

    def space(self, features: Features) -> Space:
        features = self.view(features)
        encoder = features.encoder
        if self.distance in ("gower", "hamming"):
            columns = np.hstack([features.ranged, features.codes])
            columns[features.gaps] = np.nan
            weights = np.concatenate([encoder.number_weights, encoder.category_weights])
            no_items = np.zeros(len(features) + 1, np.int64), np.empty(0, np.int32), np.empty(0)
            return Space(GOWER, columns, weights / weights.sum(), *no_items, features.gaps.any(axis=1).astype(float))
        form = {"manhattan": MANHATTAN, "cosine": COSINE, "jaccard": JACCARD}.get(self.distance, EUCLIDEAN)
        numbers, roots = np.ascontiguousarray(features.scaled), np.sqrt(encoder.number_weights)
        item_weights = _exactly_summable(encoder.item_weights * self.mismatch / 2)
        masses = features.items.matrix(encoder.item_count) @ item_weights
        if form == COSINE:
            # Angles need an origin: the data's own, unless scaling has centred it.
            scales = encoder.of_numbers("scale")
            numbers = numbers + (encoder.of_numbers("centre") * roots if (scales == 1).all() else 0)
            masses = np.sqrt(masses + np.einsum("ij,ij->i", numbers, numbers))
        return Space(form, numbers, roots, *features.items, item_weights, masses)


def _exactly_summable(weights: Floats) -> Floats:
    """Rounded to 40 bits, so that rows with the same items are at distance exactly 0."""
    grid = 2.0 ** (np.frexp(weights.max(initial=0))[1] - 40)
    return np.rint(weights / grid) * grid
