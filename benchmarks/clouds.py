"""How often `structure` is `none`, for tables of one population and tables with groups. Arguments: seeds."""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks import tables
from benchmarks.harness import heading, row
from rowkin.jobs.generate import baskets
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats
from rowkin.pipeline import run
from rowkin.specs.jobs import Sweep

SIZES = ((100, 1), (100, 50), (120, 5), (300, 2), (400, 12), (1500, 8), (3000, 50), (6000, 20), (50_000, 3))
"""Rows and columns."""
AGREEMENT = np.array(["strongly disagree", "disagree", "neutral", "agree", "strongly agree"])


def clouds(seed):
    """The kind, name, frame and column kinds of tables of one population. The seed also varies their parameters."""
    random = np.random.default_rng(seed)
    for rows, columns in SIZES:
        for family in (_measures, _percentages, _surveys, _spending, _others):
            for kind, cells in family(rows, columns, random):
                frame = pd.DataFrame(cells).add_prefix("x")
                yield kind, f"{rows} × {frame.shape[1]}", frame, {}
    for _, name, frame, kinds in tables.null(seed):
        yield "the null suite of `choosing`", name, frame.drop(columns="truth"), kinds


def planted(seed):
    """As `clouds`, for generated groups, which are in `truth`."""
    random = np.random.default_rng(seed)
    for suite, step in (("catbird", 7), ("mixed", 4), ("big", 3)):
        yield from list(tables.SUITES[suite](seed))[::step]
    for k in (2, 3, 5, 8):
        yield "baskets", f"k {k}", baskets(1500, k, seed=seed).to_pandas(), {}
        truth = random.integers(k, size=800)
        shares = random.dirichlet([0.5] * 3, (k, 12))[truth]
        codes = (random.random((800, 12, 1)) > shares.cumsum(axis=2)).sum(axis=2)
        yield "latent classes", f"k {k}", _with_truth(AGREEMENT[codes], truth), {}
        cells = 5 * random.normal(size=(k, 12))[truth] + random.normal(size=(800, 12))
        cells[random.random(cells.shape) < random.uniform(0.3, 0.5)] = np.nan
        yield "groups with 30 to 50% gaps", f"k {k}", _with_truth(cells, truth), {}
    truth = random.integers(4, size=4000)
    yield "four on a line", "", _with_truth(np.outer(truth, [3.5, 0]) + random.normal(size=(4000, 2)), truth), {}


def level(entry):
    kind, name, frame, kinds = entry
    spec = Sweep(features={"kinds": kinds}, indices=[], descriptors=0)
    return kind, name, run(frame.drop(columns="truth", errors="ignore"), spec).result.structure


def report(title, entries):
    levels = pd.DataFrame(parallel.stream(level, entries), columns=["kind", "name", "level"])
    heading(title, "tables", "none", "weak", "strong")
    for kind, group in [*levels.groupby("kind", sort=False), ("all", levels)]:
        row(kind, len(group), *(f"{(group['level'] == one).mean():.1%}" for one in ("none", "weak", "strong")))
    print()


def _with_truth(cells, truth):
    return pd.DataFrame(cells).add_prefix("x").assign(truth=truth)


def _measures(rows: int, columns: int, random: np.random.Generator) -> Iterator[tuple[str, np.ndarray]]:
    def related() -> Floats:
        return _driven_by_traits(rows, columns, 2, random)

    shape = (rows, columns)
    yield "Gaussian", random.normal(size=shape)
    yield "Gaussian", related()
    yield "uniform", random.random(shape)
    yield "uniform", random.integers(0, random.choice([5, 30, 100]), shape)
    yield "skewed", random.exponential(size=shape)
    yield "skewed", np.exp(related())
    yield "heavy tails", random.standard_t(3, shape)
    yield "heavy tails", related() / np.sqrt(random.chisquare(4, (rows, 1)) / 4)
    yield "rounded", (2.5 * related()).round()
    yield "rounded", np.exp(1 + related()).round()


def _percentages(rows: int, columns: int, random: np.random.Generator) -> Iterator[tuple[str, np.ndarray]]:
    for concentration in (0.2, 1, 8):
        parts = max(2, columns)
        shares = 100 * random.dirichlet(concentration * random.uniform(0.5, 1.5, parts), rows)
        yield "percentages", shares
        yield "whole percentages", shares.round()


def _surveys(rows: int, columns: int, random: np.random.Generator) -> Iterator[tuple[str, np.ndarray]]:
    for traits in (1, 2, 3):
        leanings = _driven_by_traits(rows, columns, traits, random) + random.normal(0, 0.5, columns)
        yield "yes or no by traits", np.where(leanings > 0, "yes", "no")
        leanings = _driven_by_traits(rows, columns, traits, random) + random.normal(0, 0.5, columns)
        ratings = np.rint(2 + random.uniform(1, 1.6) * leanings).clip(0, 4).astype(int)
        yield "ratings by traits", ratings + 1
        yield "ratings in words by traits", AGREEMENT[ratings]


def _spending(rows: int, columns: int, random: np.random.Generator) -> Iterator[tuple[str, np.ndarray]]:
    appetites = _driven_by_traits(rows, columns, random.integers(1, 3), random)
    amounts = np.exp(random.uniform(2, 5, columns) + random.uniform(0.5, 1.4, columns) * appetites).round(2)
    thresholds = random.uniform(-1.2, 0.2, columns)
    chance = random.normal(size=amounts.shape)
    yield "spending", amounts
    yield "spending with zeros", amounts * (chance > thresholds)
    yield "spending with zeros", amounts * (appetites > thresholds)
    yield "spending with zeros", amounts * ((appetites + chance) / np.sqrt(2) > thresholds)
    yield "counts of purchases", random.poisson(amounts / 10)


def _others(rows: int, columns: int, random: np.random.Generator) -> Iterator[tuple[str, np.ndarray | pd.DataFrame]]:
    measures = _driven_by_traits(rows, columns, 2, random)
    yield "measures with gaps", np.where(random.random(measures.shape) < 0.35, np.nan, measures)
    mixed = pd.DataFrame(measures)
    for column in range(0, columns, 2):
        mixed[column] = np.array(["low", "middle", "high"])[np.digitize(mixed[column], [-0.5, 0.7])]
    yield "measures and grades", mixed
    categories = pd.DataFrame(random.choice(list("abcde"), (rows, columns), p=random.dirichlet([3] * 5)))
    yield "independent categories", categories
    yield (
        "independent mixed",
        categories.iloc[:, ::2].join(pd.DataFrame(random.gamma(3, size=(rows, columns))).iloc[:, 1::2]),
    )
    yield "random baskets", baskets(rows, 1, 20 * columns, seed=int(random.integers(2**31))).to_pandas()[["items"]]


def _driven_by_traits(rows: int, columns: int, traits: int, random: np.random.Generator) -> Floats:
    """(rows, columns) standard normals. Each column follows mostly one trait, with a loading of 0.5 to 0.9."""
    directions = np.eye(traits)[np.arange(columns) % traits] + random.normal(0, 0.25, (columns, traits))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    loadings = random.uniform(0.5, 0.9, columns)
    common = random.normal(size=(rows, traits)) @ directions.T
    own = random.normal(size=(rows, columns))
    return random.choice([-1, 1, 1], columns) * (loadings * common + np.sqrt(1 - loadings**2) * own)


if __name__ == "__main__":
    seeds = [int(seed) for seed in sys.argv[1:]] or [101, 102, 103]
    with parallel.serial_blas():
        report("One population", (entry for seed in seeds for entry in clouds(seed)))
        report("Generated groups", (entry for seed in seeds for entry in planted(seed)))
