"""Gower's distance by hand, and against R's `daisy`."""

import numpy as np
import pytest

from rowkin.distances.space import Metric
from rowkin.distances.tiles import distance_matrix
from tests.reference import figures
from tests.support import read, validate, values


def test_gower_on_categories():
    matrix = distance_matrix(Metric("gower").space(read({"a": list("xxy"), "b": list("pqq")}).whole))
    assert [matrix[0, 1], matrix[0, 2], matrix[1, 2]] == [0.5, 1, 0.5]


def test_gower_is_daisys(penguins):
    reference = figures("gower")
    matrix = distance_matrix(Metric("gower").space(read(penguins).whole))[:, :344]
    for pair in reference["pairs"]:
        assert matrix[pair["i"], pair["j"]] == pytest.approx(pair["distance"], abs=1e-9)
    assert matrix[np.triu_indices(344, 1)].mean() == pytest.approx(reference["mean_344"], abs=1e-9)
    found = values(validate(penguins, penguins["species"] == "Gentoo", features={"missing": "drop"}))
    assert found["silhouette"] == pytest.approx(reference["gentoo_silhouette_333"], abs=1e-9)
