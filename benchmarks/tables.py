"""The suites of tables that the recommendation is measured on. Each yields (suite, name, frame, kinds)."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.harness import DATA
from rowkin.jobs.generate import big_blobs, catbird, catbird_sizes, mixed_blobs

PAPER_CASES = {
    "base": (500, 3, 5, 5, 3, 0.1),
    "10 clusters": (500, 10, 5, 5, 3, 0.1),
    "15 + 15": (500, 3, 15, 15, 3, 0.1),
    "deviation 0.15": (1000, 3, 10, 10, 3, 0.15),
}


def catbirds(seed):
    """Each of the 72 cells of the SLEDgeHammer paper's grid once."""
    cells = product((0.1, 0.2), (0.8, 0.9), (3, 5, 7), ((30, 20), (50, 33), (100, 66)), (True, False))
    for place, (eps, lam, k, (columns, relevant), balanced) in enumerate(cells):
        table = catbird(catbird_sizes(k, balanced), columns, relevant, lam, eps, 1000 * seed + place)
        yield "catbird", f"ε {eps} λ {lam} k {k} m {columns}{'' if balanced else ' imbalanced'}", table.to_pandas(), {}


def mixed(seed):
    for (name, shape), repeat in product(PAPER_CASES.items(), range(10)):
        yield "mixed", name, mixed_blobs(*shape, seed=1000 * seed + repeat).to_pandas(), {}


def big(seed):
    for k, repeat in product((5, 7, 9, 11), range(3)):
        yield "big", f"k {k}", pa.Table.from_batches(big_blobs(30_000, k, seed=1000 * seed + repeat)).to_pandas(), {}


def labelled(_):
    for name, about in json.loads((DATA / "labelled/manifest.json").read_text()).items():
        frame = pd.read_csv(DATA / f"labelled/{name}.csv", keep_default_na=False, na_values=[""])
        yield "labelled", name, frame, dict.fromkeys(about["categorical"], "categorical")


def categorical(_):
    for name in json.loads((DATA / "categorical/manifest.json").read_text()):
        yield "categorical", name, pd.read_csv(DATA / f"categorical/{name}.csv", dtype=str, keep_default_na=False), {}


def null(seed):
    random = np.random.default_rng(seed)
    for rows, columns in ((150, 4), (500, 2), (1000, 12), (6000, 6)):
        mixing, shape = random.normal(size=(columns, columns)), (rows, columns)
        factor = random.normal(size=(rows, 1)) + random.normal(size=shape)
        tables = {
            "Gaussian": random.normal(size=shape),
            "correlated Gaussian": random.normal(size=shape) @ mixing,
            "one factor": factor,
            "uniform": random.random(shape),
            "exponential": random.exponential(size=shape),
            "log-normal": random.lognormal(size=shape),
            "correlated log-normal": np.exp(factor / 1.5),
            "heavy tails": random.standard_t(3, shape),
            "counts": random.poisson(2, shape),
            "shuffled catbird": random.permuted(
                catbird([rows // 3] * 3, 5 * columns, 3 * columns, seed=seed)
                .to_pandas()
                .to_numpy()[:, :-1]
                .astype(str),
                axis=0,
            ),
        }
        frames = {name: pd.DataFrame(cells).add_prefix("x") for name, cells in tables.items()}
        frames["shuffled mixed"] = (
            mixed_blobs(rows, 3, columns, columns, deviation=0.5, seed=seed)
            .to_pandas()
            .apply(lambda cells: cells.sample(frac=1, random_state=random, ignore_index=True))
        )
        frames["factorial"] = pd.DataFrame(
            product(*(list("abcde"[: 2 + j % 3]) for j in range(min(columns + 1, 7))))
        ).add_prefix("x")
        for name, frame in frames.items():
            yield "null", f"{name}, {len(frame)} × {frame.shape[1]}", frame.assign(truth=0), {}


SUITES = {
    "catbird": catbirds,
    "mixed": mixed,
    "big": big,
    "labelled": labelled,
    "null": null,
    "categorical": categorical,
}
