"""A name's claims hold in the data. `check` reads them from the name's words, and counts with pandas."""

import re

import numpy as np
import pandas as pd
import pytest

from tests.support import cluster

MOST = 0.6 - 1e-6
NAMELESS = re.compile(r" \(\d+\)$")


def amounts(table, subject):
    """A column as numbers: days, ranks, or the sizes of baskets."""
    if subject in ("baskets", "basket size"):
        return table["items"].map(lambda items: len(set(items)))
    cells = table[subject]
    if cells.dtype == "category":
        return cells.cat.codes.where(cells.notna())
    if cells.dtype.kind == "M":
        return (cells - pd.Timestamp(0)) / pd.Timedelta(days=1)
    return cells


def as_cell(cells, text):
    if cells.dtype.kind == "M":
        return pd.Timestamp(text)
    return float(text) if cells.dtype.kind in "fi" else text


def quantile(values, weights, level):
    return np.quantile(values.dropna(), level, weights=weights[values.notna()], method="inverted_cdf")


def mean(values, weights):
    return (values * weights).sum() / weights[values.notna()].sum()


def deviation(values, weights):
    return mean((values - mean(values, weights)) ** 2, weights) ** 0.5


def graded_rows(table, weights, inside, grade, way, subject):
    """The rows that are high or low, once the cluster's mean is seen to differ as much as the `grade` says."""
    sign = 1 if way in ("high", "late", "large") else -1
    values = amounts(table, subject)
    own = mean(values, weights * inside)
    others = mean(values, weights * ~inside)
    quartiles = quantile(values, weights, 0.75) - quantile(values, weights, 0.25)
    spread = min(deviation(values, weights), quartiles or np.inf)
    difference = sign * (own - others) / spread
    is_twofold = values.min() >= 0 and max(own, others) >= 2 * min(own, others)
    assert difference > (0.25 if grade == "slightly " or is_twofold else 0.7)
    if grade == "very ":
        return sign * values > sign * quantile(values, weights, 0.5 + 0.4 * sign)
    return (sign * values > sign * mean(values, weights)) & (sign * values >= sign * quantile(values, weights, 0.5))


def rows_that_fit(table, weights, inside, phrase):
    if found := re.fullmatch(r"(very |slightly |)(high|low|late|early|large|small) (\w+)", phrase):
        return graded_rows(table, weights, inside, *found.groups())
    if found := re.fullmatch(r"medium (\w+)", phrase):
        values = amounts(table, found[1])
        return values.between(quantile(values, weights, 0.25), quantile(values, weights, 0.75))
    if found := re.fullmatch(r"with(out)? (\w+)", phrase):
        return table["items"].map(lambda items: (found[2] in items) != bool(found[1]))
    if found := re.fullmatch(r"(\w+) missing", phrase):
        return table[found[1]].isna()
    if found := re.fullmatch(r"(\w+) > 0", phrase):
        return table[found[1]] > 0
    subject, how, rest = re.fullmatch(r"(.+) (=|from) (.+)", phrase).groups()
    cells = table[subject] if subject in table else amounts(table, subject)
    if how == "=":
        return cells.isin([as_cell(cells, value) for value in rest.split(" or ")])
    return cells.between(*(as_cell(cells, end) for end in rest.split(" to ")))


def check(table, weights, inside, phrase):
    if phrase == "Average":
        return
    if phrase.startswith("varied "):
        values = amounts(table, phrase.removeprefix("varied "))
        assert deviation(values, weights * inside) > 1.15 * deviation(values, weights)
        return
    fits = rows_that_fit(table, weights, inside, phrase.removeprefix("more often "))
    share = np.average(fits, weights=weights * inside)
    if phrase.startswith("more often "):
        assert share > 1.8 * np.average(fits, weights=weights)
    else:
        assert share >= MOST


def generated(random, rows):
    """Loose groups of unequal sizes, in a few columns of the kinds that mislead a mean."""
    groups = random.integers(1, 7)
    group = random.choice(groups, rows, p=random.dirichlet(np.full(groups, 2)))

    def signal():
        return random.normal(scale=random.choice([0.3, 1, 3]), size=groups)[group] + random.normal(size=rows)

    def levels(count):
        chances = random.dirichlet(np.full(count, 0.5), groups).cumsum(axis=1)
        return (chances[group] < random.random((rows, 1))).sum(axis=1)

    columns = {
        "plain": signal(),
        "skewed": np.exp(signal()),
        "spend": np.maximum(signal(), 0) ** 3,
        "whales": np.where(random.random(rows) < 0.03 * group, 1000, 0) + signal(),
        "flag": (signal() > 1) + 1,
        "kids": signal().round().clip(0, 2),
        "gappy": np.where(signal() > 1, np.nan, signal()),
        "joined": pd.to_datetime((18_000 + 200 * signal()).round(), unit="D"),
        "rating": pd.Categorical.from_codes(signal().round().clip(-2, 2).astype(int) + 2, list("EDCBA"), ordered=True),
        "colour": np.array(["red", "green", "blue", "grey", "pink", None])[levels(6)],
        "shop": np.char.add("s", levels(30).astype(str)),
        "items": [
            [f"i{item}" for item in items[:size]]
            for items, size in zip(np.transpose([levels(12) for _ in range(6)]), levels(6) + 1, strict=True)
        ],
    }
    return pd.DataFrame({name: columns[name] for name in random.choice(list(columns), random.integers(1, 6), False)})


@pytest.mark.parametrize(("seed", "rows"), [*((seed, 400) for seed in range(60)), (60, 25_000), (61, 25_000)])
def test_every_claim_of_a_name_holds_and_no_two_names_are_the_same(seed, rows):
    random = np.random.default_rng(seed)
    table = generated(random, rows)
    weights = random.lognormal(size=rows) if seed % 3 == 0 else np.ones(rows)
    features = {"include": list(table), "row_weights": "w" if seed % 3 == 0 else None}
    distinct = len(table.astype(str).drop_duplicates().dropna())
    found = cluster(
        table.assign(w=weights), "kmeans", max(1, min(random.integers(2, 10), distinct - 1)), features=features
    )
    assert len(set(found.names.values())) == len(found.names)
    for number, name in found.names.items():
        for phrase in NAMELESS.sub("", name).split(", "):
            check(table, pd.Series(weights), found.labels == number, phrase)


def names_by_row(table, k, rows, **spec):
    found = cluster(table, "kmeans", k, **spec)
    return [found.names[found.labels[row]] for row in rows]


def test_a_name_says_which_way_a_number_differs():
    assert names_by_row({"income": [1, 2, 3, 101, 102]}, 2, [0, 4]) == ["low income", "high income"]


@pytest.mark.parametrize("unit", [1e-300, 1, 1e300])
def test_a_group_in_the_middle_is_average_although_it_differs_a_little(unit):
    random = np.random.default_rng(0)
    centres = np.repeat([[55, 50], [87, 82], [88, 17], [26, 21], [26, 79]], [81, 39, 35, 23, 22], axis=0)
    table = pd.DataFrame(random.normal(centres, 6) * unit, columns=["income", "score"])
    names = [set(name.split(", ")) for name in names_by_row(table, 5, [0, 81, 120])]
    assert names == [{"Average"}, {"high income", "high score"}, {"high income", "low score"}]


def test_a_mean_that_a_few_rows_carry_gives_no_name():
    table = {"x": np.repeat([0, 10], 50), "cash": np.concatenate([np.tile([1, 2], 47), [1000] * 6])}
    assert names_by_row(table, 2, [0, 99], features={"weights": {"x": 100}}) == ["x = 0", "x = 10"]


def test_small_baskets_are_named_for_their_size_and_not_for_an_item_that_few_have():
    random = np.random.default_rng(0)
    small = [["beer"] if row < 12 else [f"i{random.integers(40)}"] for row in range(100)]
    large = [[f"i{item}" for item in random.choice(40, 6, replace=False)] for _ in range(200)]
    table = {"items": small + large, "x": np.repeat([0, 1], [100, 200])}
    assert "small baskets" in names_by_row(table, 2, [0], features={"weights": {"x": 100}})[0]


def test_clusters_that_lie_the_same_way_are_told_apart_in_words_or_by_their_ranges():
    table = pd.DataFrame({"x": np.repeat(np.arange(10) * 10, 20) + np.tile([0, 1, 2, 3], 50)})
    names = names_by_row(table, 10, range(0, 200, 20))
    assert len(set(names)) == 10
    assert not any(NAMELESS.search(name) for name in names)


def test_a_small_far_cluster_is_named_although_the_sample_may_lack_it():
    x = np.append(np.random.default_rng(0).normal(size=60_000), [5000, 5001])
    assert names_by_row({"x": x}, 2, [0, 60_000]) == ["Average", "high x"]


def test_a_ring_is_not_average():
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    radii = np.tile([1, 10], 100)
    table = {"x": radii * np.cos(angles), "y": radii * np.sin(angles)}
    found = cluster(table, {"name": "hierarchical", "linkage": "single"}, 2)
    assert found.names[found.labels[1]] in ("varied x", "varied y")


def test_the_answer_survives_a_long_question():
    question = "Thinking about your most recent visit to our store, how satisfied were you with the {}?"
    answers = np.repeat(["Satisfied", "Neutral", "Dissatisfied"], [30, 20, 10])
    table = {question.format("prices"): answers, question.format("staff"): ["Neutral", "Satisfied"] * 30}
    names = names_by_row(table, 3, [0, 30, 50], features={"weights": {question.format("prices"): 100}})
    assert names == ["…prices? = Satisfied", "…prices? = Neutral", "…prices? = Dissatisfied"]


def test_names_do_not_depend_on_the_order_of_rows_or_columns():
    table = generated(np.random.default_rng(3), 400).drop(columns="joined", errors="ignore")
    assert cluster(table, "kmeans", 5).names == cluster(table.iloc[::-1, ::-1], "kmeans", 5).names
