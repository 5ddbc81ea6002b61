"""Every distance as one of five forms over a block of numbers and a list of items. `tiles.py` has their formulas."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rowkin.features.batch import Features
from rowkin.features.encoder import Encoder
from rowkin.features.famd import Famd
from rowkin.features.magnitudes import FARTHEST
from rowkin.features.view import in_view
from rowkin.kernels.arrays import Floats, Ints

EUCLIDEAN, MANHATTAN, GOWER, COSINE, JACCARD = range(5)
_FORMS = {
    "euclidean": EUCLIDEAN,
    "famd": EUCLIDEAN,
    "manhattan": MANHATTAN,
    "gower": GOWER,
    "hamming": GOWER,
    "cosine": COSINE,
    "jaccard": JACCARD,
}

ONE_HOT_MISMATCH = 2.0
"""Two levels of a category differ in two one-hot columns, which add this to a squared Euclidean distance."""

# With fewer rows or narrower ones, float32 saves too little time to be worth its rounding.
SINGLE_PRECISION_ROWS = 4000
SINGLE_PRECISION_WIDTH = 5

_EXACT_WEIGHT_STEP = 0.25
"""float32 adds up multiples of this without rounding."""
_LARGEST_SINGLE = 1e12
_SMALLEST_SINGLE = 1e-12
"""Between these two, squares and their sums stay within float32's range."""
_PROBED_PAIRS = 500
_MOST_LENGTH_PER_DISTANCE = 50
"""Rounding grows with the rows' distance from the origin, and matters in proportion to that between them."""
_WEIGHT_BITS = 40
"""Of float64's 53, which leaves room to add up thousands of weights without rounding."""


class Space(NamedTuple):
    """Rows laid out for the kernels that measure distances. Only spaces of one metric and encoder can be compared."""

    form: int
    """`EUCLIDEAN`, `MANHATTAN`, `GOWER`, `COSINE` or `JACCARD`."""
    numbers: Floats
    """(rows, numbers). Under Gower these include the category codes, whose differences count as 1, and NaN is a gap."""
    number_weights: Floats
    """(numbers,): what Gower and Manhattan multiply each absolute difference by."""
    starts: Ints
    ids: Ints
    """Row i has the items `ids[starts[i]:starts[i + 1]]`. Under Gower there are none."""
    item_weights: Floats
    """(items,)."""
    masses: Floats
    """(rows,): each row's summed item weights. Under cosine it is the row's length; under Gower, 1 if it has a gap."""

    @property
    def rows(self) -> int:
        return len(self.masses)

    @property
    def width(self) -> float:
        """The mean number of cells that one comparison reads."""
        return self.numbers.shape[1] + len(self.ids) / max(1, self.rows)

    def suits_single_precision(self) -> bool:
        """Whether `single` would save real time, and its rounding would be small beside the distances."""
        if self.rows < SINGLE_PRECISION_ROWS or self.width < SINGLE_PRECISION_WIDTH:
            return False
        if self.form == COSINE or (self.item_weights % _EXACT_WEIGHT_STEP).any():
            return False
        if self.form == GOWER or not self.numbers.shape[1]:
            return True
        return self.form == EUCLIDEAN and _survive_rounding(self.numbers)

    def single(self) -> Space:
        """The same rows in float32, in which distances are twice as fast."""
        fields = ("numbers", "number_weights", "item_weights", "masses")
        with np.errstate(over="ignore"):
            return self._replace(**{name: getattr(self, name).astype(np.float32) for name in fields})


@dataclass(frozen=True)
class Metric:
    """A distance between rows, with its settings. Equal metrics share whatever is cached under one of them."""

    distance: str
    """Its name in the API, such as "gower"."""
    famd: Famd | None = None
    """For the distance "famd", the fitted view in which it is Euclidean."""
    mismatch: float = ONE_HOT_MISMATCH
    """What a mismatched category adds to the squared Euclidean distance."""
    gaps_match: bool = False
    """Under Jaccard, a gap is an item of its own."""

    @classmethod
    def plain(cls, encoder: Encoder, mismatch: float = ONE_HOT_MISMATCH) -> Metric:
        """Euclidean distance, or Jaccard if there are baskets, where Euclidean would mostly measure their lengths."""
        if encoder.has_baskets:
            return cls("jaccard")
        return cls("euclidean", mismatch=mismatch)

    def euclidean(self) -> Metric:
        """This metric if it is Euclidean in some view, and otherwise the ordinary one, for centroids and Ward."""
        if _FORMS[self.distance] == EUCLIDEAN:
            return self
        return Metric("euclidean")

    def view(self, features: Features) -> Features:
        """The same rows as this distance reads them: in FAMD coordinates, with their numbers binned, or unchanged."""
        if self.famd:
            return in_view(features, self.famd)
        if self.gaps_match:
            return features.binned.gaps_as_levels
        if self.distance in ("hamming", "jaccard"):
            return features.binned
        return features

    def space(self, features: Features) -> Space:
        """The rows, in the same order, ready to be measured by this distance."""
        viewed = self.view(features)
        form = _FORMS[self.distance]
        if form == GOWER:
            return _gower_space(viewed)
        space = _one_hot_space(viewed, form, self.mismatch)
        if form == COSINE:
            return _for_cosine(space, viewed.encoder)
        return space


def _gower_space(features: Features) -> Space:
    encoder = features.encoder
    columns = np.hstack([features.ranged, features.codes])
    columns[features.gaps] = np.nan
    weights = np.concatenate([encoder.summed_weights, encoder.category_weights])
    return Space(
        form=GOWER,
        numbers=columns,
        number_weights=weights / weights.sum(),
        starts=np.zeros(len(features) + 1, np.int64),
        ids=np.empty(0, np.int32),
        item_weights=np.empty(0),
        masses=features.gaps.any(axis=1).astype(float),
    )


def _one_hot_space(features: Features, form: int, mismatch: float) -> Space:
    """The scaled numbers, beside an item for each level and each entry of a basket."""
    encoder = features.encoder
    item_weights = _exactly_summable(encoder.item_weights * mismatch / ONE_HOT_MISMATCH)
    return Space(
        form=form,
        numbers=np.ascontiguousarray(features.scaled),
        # Scaled numbers already carry one square root of their weight, and Manhattan needs the other.
        number_weights=np.sqrt(encoder.summed_weights),
        starts=features.items.starts,
        ids=features.items.ids,
        item_weights=item_weights,
        masses=features.items.matrix(encoder.item_count) @ item_weights,
    )


def _for_cosine(space: Space, encoder: Encoder) -> Space:
    """Angles need an origin. It is the data's own for a direction and for unscaled numbers, and else their centre."""
    numbers = space.numbers
    first = 0 if encoder.common_unit else len(encoder.plain_numbers)
    if first < len(encoder.numbers):
        farthest = FARTHEST * encoder.scales
        centres = encoder.centres.clip(-farthest, farthest) / encoder.scales
        centres[:first] = 0
        numbers = numbers + centres * np.sqrt(encoder.number_weights)
    lengths = np.sqrt(space.masses + np.einsum("ij,ij->i", numbers, numbers))
    return space._replace(numbers=numbers, masses=lengths)


def _exactly_summable(weights: Floats) -> Floats:
    """Rounded so that their sums are exact, which puts rows with the same items at a distance of exactly 0."""
    _, exponent = np.frexp(weights.max(initial=0))
    grid = 2.0 ** (exponent - _WEIGHT_BITS)
    return np.rint(weights / grid) * grid


def _survive_rounding(numbers: Floats) -> bool:
    """Whether float32 keeps the Euclidean distances between these rows, judging by some pairs of successive rows."""
    stride = len(numbers) // _PROBED_PAIRS
    firsts = numbers[:-1:stride]
    seconds = numbers[1::stride]
    short_distance = np.quantile(np.linalg.norm(seconds - firsts, axis=1), 0.1)
    great_length = np.quantile(np.linalg.norm(firsts, axis=1), 0.99)
    if not _SMALLEST_SINGLE < great_length < _MOST_LENGTH_PER_DISTANCE * short_distance:
        return False
    return bool(max(numbers.max(), -numbers.min()) < _LARGEST_SINGLE)
