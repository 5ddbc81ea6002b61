"""Fits the expected ARI to the picks that choosers made on tables which they had not seen."""

from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from rowkin.selection.chooser import beliefs_from, signs_of_success

REGULARISATION = 10
GENERATED_WEIGHT = 0.04
"""Users bring real tables, on which the classes are far harder to find than in generated ones."""


class Pick(NamedTuple):
    signs: np.ndarray
    ari: float
    weight: float

    @classmethod
    def of(cls, example, chooser):
        beliefs = beliefs_from(chooser.scores(example.inputs), example.measured.rand)
        consensus = (example.measured.rand @ beliefs).argmax()
        weight = GENERATED_WEIGHT if example.table.suite == "generated" else 1
        return cls(signs_of_success(example.measured, beliefs), example.aris[consensus], weight)


def fit_calibration(picks):
    """The coefficients and the intercept. A pick counts as a success by its ARI, and as a failure by the rest."""
    signs = np.array([pick.signs for pick in picks])
    aris = np.clip([pick.ari for pick in picks], 0, 1)
    weights = np.array([pick.weight for pick in picks])
    means = signs.mean(axis=0)
    deviations = signs.std(axis=0) + 1e-3
    regression = LogisticRegression(alpha=REGULARISATION, max_iter=1000).fit(
        np.tile((signs - means) / deviations, (2, 1)),
        np.repeat([1, 0], len(picks)),
        np.concatenate([weights * aris, weights * (1 - aris)]),
    )
    coefficients = regression.coef_[0] / deviations
    return np.append(coefficients, regression.intercept_[0] - coefficients @ means)
