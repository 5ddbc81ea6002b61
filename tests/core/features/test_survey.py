"""The scales of numbers."""

import numpy as np
import pandas as pd
import pytest

from tests.support import read


@pytest.mark.parametrize("scale", ["standard", "robust", "range", "none"])
def test_numbers_are_centred_and_scaled_as_asked(scale):
    # With 101 values each quartile is one of them, so pandas does not interpolate.
    column = pd.Series(10 + np.random.default_rng(0).exponential(3, size=101))
    expected = {
        "standard": (column - column.mean()) / column.std(ddof=0),
        "robust": (column - column.median()) / (column.quantile(0.75) - column.quantile(0.25)),
        "range": (column - column.mean()) / (column.max() - column.min()),
        "none": column - column.mean(),
    }
    assert read({"x": column}, scale=scale).whole.scaled[:, 0] == pytest.approx(expected[scale].to_numpy(), abs=1e-9)
