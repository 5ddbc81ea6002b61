"""What a sample of rows stands for, when there are too many pairs to measure."""

import numpy as np
import pandas as pd
import pytest

from tests.core import plain_indices
from tests.support import random_table, validate

MEANS = ["silhouette", "within_distance", "between_distance"]


def sampled_scores(frame, labels, indices, **spec):
    scores = validate(frame, labels, indices=indices, budget=1e-4, **spec).candidate.scores
    assert not any(score.exact for score in scores.values())
    return scores


@pytest.mark.parametrize("pool_rows", [100_000, 1000], ids=["all sources", "sampled sources"])
@pytest.mark.parametrize("as_weights", [True, False], ids=["weights", "duplicates"])
def test_a_sample_counts_each_copy_of_a_row_once(as_weights, pool_rows, monkeypatch):
    monkeypatch.setattr("rowkin.features.table.POOL_ROWS", pool_rows)
    frame, labels = random_table(0, 1200, 4, 0)
    copies = np.where(frame["x0"] > frame["x0"].quantile(0.9), 10, 1)
    rows = np.repeat(np.arange(len(frame)), copies)
    plain = plain_indices.internal(frame.iloc[rows], labels[rows], "euclidean")
    if as_weights:
        scores = sampled_scores(frame.assign(copies=copies), labels, MEANS, features={"row_weights": "copies"})
    else:
        scores = sampled_scores(frame.iloc[rows], labels[rows], MEANS)
    for name, score in scores.items():
        assert score.value == pytest.approx(plain[name], abs=3 * score.standard_error), name


def test_a_sampled_row_does_not_stand_for_copies_of_itself(monkeypatch):
    """Any two rows differ in the one column, so every mean distance is √2 whichever rows are drawn."""
    monkeypatch.setattr("rowkin.features.table.LEAST_POOL_ROWS", 100)
    monkeypatch.setattr("rowkin.features.table.POOL_ROWS", 100)
    frame = pd.DataFrame({"c": [f"level {row}" for row in range(1000)]})
    scores = sampled_scores(frame, np.arange(1000) % 4, MEANS, distance="euclidean", features={"include": ["c"]})
    assert [scores[name].value for name in MEANS] == pytest.approx([0, 2**0.5, 2**0.5])


def test_the_standard_error_of_a_sampled_silhouette_is_that_of_a_mean():
    frame, labels = random_table(0, 1500, 4, 0)
    found = validate(frame, labels, indices=["silhouette"], budget=1e-4)
    measured = found.silhouettes[~np.isnan(found.silhouettes)]
    plain = measured.std() / np.sqrt(len(measured))
    assert found.candidate.scores["silhouette"].standard_error == pytest.approx(plain, rel=1e-4)


def test_a_sampled_cdr_is_scaled_up_to_the_whole_table():
    frame, labels = random_table(0, 1500, 4, 0)
    plain = plain_indices.internal(frame, labels, "euclidean")
    assert sampled_scores(frame, labels, ["cdr"])["cdr"].value == pytest.approx(plain["cdr"], rel=0.1)
