"""The chooser: a small neural network that scores each partition of a pool by its measures.

`python -m training` learns its weights and writes them to chooser.npz, beside this file.
"""

from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import expit, softmax

from rowkin.kernels.arrays import Floats
from rowkin.selection.measures import Measured
from rowkin.selection.pool import METHODS, PartitionPool

WEIGHTS_FILE = Path(__file__).with_name("chooser.npz")
TEMPERATURE = 0.6
"""A partition whose score is lower by this much is e times less believed."""
TWIN_POWER = 4
"""Two partitions count as the same one by their ARI to this power: by 0.8 at an ARI of 0.95, and by 0.06 at 0.5."""
MOST_DEVIATIONS = 4
"""An input is clipped to this many deviations from its mean in training, so that an odd table extrapolates little."""


@dataclass(frozen=True, eq=False)
class Chooser:
    """One hidden layer of rectified units."""

    means: Floats
    """(inputs,)."""
    deviations: Floats
    """(inputs,)."""
    hidden_weights: Floats
    """(inputs, units)."""
    hidden_biases: Floats
    """(units,)."""
    output_weights: Floats
    """(units,)."""
    calibration: Floats
    """(signs + 1,): the logistic regression of the pick's ARI on the `signs_of_success`, and its intercept."""

    @classmethod
    @cache
    def shipped(cls) -> Chooser:
        with np.load(WEIGHTS_FILE, allow_pickle=False) as arrays:
            return cls(**arrays)

    def save(self, path: Path) -> None:
        arrays = {field.name: getattr(self, field.name).astype(np.float32) for field in fields(self)}
        arrays["hidden_weights"] = self.hidden_weights.astype(np.float16)  # They are nearly all of the file.
        np.savez(path, **arrays)

    def standardised(self, inputs: Floats) -> Floats:
        return ((inputs - self.means) / self.deviations).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)

    def scores(self, inputs: Floats) -> Floats:
        """(partitions,), from `inputs_of`. Only their differences have a meaning."""
        hidden = self.standardised(inputs) @ self.hidden_weights + self.hidden_biases
        return np.maximum(hidden, 0) @ self.output_weights

    def expected_ari(self, signs: Floats) -> float:
        """Of the consensus partition against an expert's classes, from the `signs_of_success`."""
        return float(expit(np.append(signs, 1) @ self.calibration))


def inputs_of(pool: PartitionPool, measured: Measured) -> Floats:
    """(partitions, inputs): each measure by itself and beside the pool's other values, its k and its method."""
    values = measured.values
    units = (values.std(axis=0) + 1e-3) / 3
    ks, places = np.unique(pool.ks, return_inverse=True)
    best_at_k = np.array([values[pool.ks == k].max(axis=0) for k in ks])
    best_at_next_k = np.vstack([best_at_k[1:], best_at_k[-1]])
    best_at_previous_k = np.vstack([best_at_k[0], best_at_k[:-1]])
    best_at_larger_k = np.maximum.accumulate(best_at_next_k[::-1])[::-1]
    differences = [
        values - values.max(axis=0),
        values - best_at_k[places],
        values - best_at_larger_k[places],
        (best_at_k - best_at_next_k)[places],
        (best_at_k - best_at_previous_k)[places],
    ]
    return np.column_stack(
        [
            np.arcsinh(values),
            *(np.arcsinh(difference / units) for difference in differences),
            np.log(pool.ks),
            pool.ks == 2,
            np.tile(list(measured.table.values()), (len(pool), 1)),
            pool.methods[:, None] == np.arange(len(METHODS)),
        ]
    )


def beliefs_from(scores: Floats, rand: Floats) -> Floats:
    """(partitions,): how likely each is to be the right answer. They add up to 1.

    `rand` has the ARI of each two. Near twins share their belief, since the scores have already counted who agrees.
    """
    twins = (rand.clip(0) ** TWIN_POWER).sum(axis=1)
    return softmax(scores / TEMPERATURE - np.log(twins))


def signs_of_success(measured: Measured, beliefs: Floats) -> Floats:
    """(signs,): how far the believed partitions agree with each other, their mean measures, and the table's."""
    consensus = (measured.rand @ beliefs).max()
    return np.concatenate([[consensus], beliefs @ np.arcsinh(measured.values), list(measured.table.values())])
