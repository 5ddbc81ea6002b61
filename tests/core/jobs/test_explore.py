import base64
import io
import itertools

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from rowkin.pipeline import run
from rowkin.specs.jobs import Explore
from tests.support import separate_blobs


@pytest.mark.parametrize(("seed", "columns"), [(0, 1), (5, 1), (0, 3), (5, 10)])
def test_hopkins_tells_clumps_from_an_even_spread(seed, columns):
    uniform = np.random.default_rng(seed).random((900, columns))
    even, clumped = (run(data, Explore()).result.exploration for data in (uniform, separate_blobs(4, 0)[0]))
    assert even.hopkins == pytest.approx(0.5, abs=0.1)
    assert clumped.hopkins > 0.75
    assert sum(clumped.famd_inertia) == pytest.approx(1)
    assert Image.open(io.BytesIO(base64.b64decode(clumped.ivat_image.split(",")[1]))).size == (300, 300)


def hopkins_of(data):
    return run(data, Explore()).result.exploration.hopkins


@pytest.mark.parametrize(
    "levels",
    [["abcd"] * 3 + ["xyz"] * 3, [range(5)] * 4, [range(30)] * 2, ["abc", "xy", [1, 10, 100], range(4), [0.1, 0.2]]],
    ids=["categories", "ratings", "long scales", "mixed"],
)
def test_a_full_factorial_is_evenly_spread(levels):
    assert hopkins_of(pd.DataFrame(itertools.product(*levels)).add_prefix("x")) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("columns", [2, 6, 8, 20])
def test_independent_categories_are_evenly_spread_however_often_rows_repeat(columns):
    cells = np.random.default_rng(columns).choice(list("abc"), (1500, columns), p=[0.6, 0.3, 0.1])
    assert hopkins_of(cells) == pytest.approx(0.5, abs=0.05)


def test_independent_items_are_evenly_spread():
    has_item = np.random.default_rng(0).random((800, 30)) < 0.15
    assert hopkins_of({"items": [np.flatnonzero(row).astype(str).tolist() for row in has_item]}) == pytest.approx(
        0.5, abs=0.07
    )


@pytest.mark.parametrize(("numbers", "categories"), [(0, 10), (3, 3)])
def test_groups_among_categories_are_clumps(numbers, categories):
    assert hopkins_of(separate_blobs(numbers, categories)[0]) > 0.75
