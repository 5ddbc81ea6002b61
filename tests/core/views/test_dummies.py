"""The 0/1 columns of one category act as that category."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from rowkin.pipeline import run
from rowkin.specs.jobs import Sweep
from rowkin.views.dummies import find_dummies
from tests.support import assigned, cluster, groups, read, separate_blobs

SPELLINGS = {
    "numbers": lambda flags: flags.astype(int),
    "booleans": lambda flags: flags,
    "words": lambda flags: flags.map(lambda is_on: "Yes" if is_on else "no"),
    "words whose yes sorts first": lambda flags: flags.map(lambda is_on: "ja" if is_on else "nein"),
    "1 for yes and 2 for no": lambda flags: 2 - flags.astype(int),
}


def region(rows, random):
    return pd.Series(random.choice(["east", "north", "south", "west"], rows, p=[0.15, 0.55, 0.2, 0.1]))


def sets_in(frame):
    _, rows = read(frame).pool.as_evidence(4000)
    dummies = find_dummies(rows)
    return {frozenset(columns) for columns in dummies.sets} if dummies else set()


@pytest.mark.parametrize("drop_first", [False, True])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_an_unrelated_category_adds_no_groups(spelling, drop_first):
    frame, truth = separate_blobs(numbers=3, categories=0, rows=600)
    flags = pd.get_dummies(region(600, np.random.default_rng(0)), drop_first=drop_first)
    outcome = run(frame.join(SPELLINGS[spelling](flags)), Sweep(indices=[]))
    assert adjusted_rand_score(truth, outcome.best.labels) > 0.98
    assert f"levels of one category: {', '.join(flags)}." in outcome.result.notes[0]


@pytest.mark.parametrize("drop_first", [False, True])
def test_dummies_beside_noise_are_no_groups(drop_first):
    random = np.random.default_rng(1)
    noise = pd.DataFrame(random.normal(size=(600, 3))).add_prefix("x")
    flags = pd.get_dummies(region(600, random), drop_first=drop_first, dtype=int)
    assert run(noise.join(flags), Sweep(indices=[])).result.structure == "none"


@pytest.mark.parametrize("drop_first", [False, True])
def test_dummies_give_the_clusters_that_their_categories_give(drop_first):
    frame, _ = separate_blobs(numbers=2, categories=4, rows=500)
    spread = pd.get_dummies(frame, drop_first=drop_first, dtype=int)
    algorithm = {"name": "mixture", "view": "even"}
    clustering = cluster(spread, algorithm, 3)
    assert groups(clustering.labels) == groups(cluster(frame, algorithm, 3).labels)
    assert assigned(clustering, spread) == clustering.labels.tolist()


def test_each_category_is_found_whatever_the_order_of_the_columns():
    random = np.random.default_rng(2)
    frame = pd.DataFrame({"region": region(900, random), "plan": random.choice(list("abc"), 900)})
    spread = pd.get_dummies(frame, dtype=int).assign(coin=random.integers(2, size=900))
    expected = {frozenset(name for name in spread if name.startswith(column)) for column in frame}
    assert sets_in(spread) == expected
    assert sets_in(spread[random.permutation(spread.columns)]) == expected


def test_rare_flags_that_never_meet_by_chance_stay_apart():
    flags = np.random.default_rng(3).random((300, 40)) < 0.02
    assert sets_in(pd.DataFrame(flags.astype(int)).add_prefix("word")) == set()


def test_a_row_has_the_level_that_is_on_or_none_or_a_gap():
    frame = pd.DataFrame(np.tile(np.eye(3)[:, :2], (40, 1)), columns=["a", "b"])
    frame.loc[len(frame)] = [np.nan, 0]
    frame.loc[len(frame)] = [np.nan, 1]
    table = read(frame)
    dummies = find_dummies(table.pool.as_evidence(4000)[1])
    [category] = dummies.encoder.categories
    codes = dummies.apply(table.whole).codes[[0, 1, 2, -2, -1], 0]
    assert [category.levels[code] if code >= 0 else None for code in codes] == ["a", "b", "(none of them)", None, "b"]


def test_a_flag_that_implies_another_is_no_dummy():
    random = np.random.default_rng(4)
    has_internet = random.random(500) < 0.7
    frame = pd.DataFrame({"internet": has_internet, "backup": has_internet & (random.random(500) < 0.4)})
    assert sets_in(frame.astype(int)) == set()
