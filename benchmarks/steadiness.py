"""Whether samples of one table get the same answer from the default sweep. The argument is a seed."""

import sys
from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.metrics import adjusted_rand_score

from benchmarks.harness import DATA, heading, row
from rowkin.features.source import Source
from rowkin.host import Host
from rowkin.jobs.sweep import sweep
from rowkin.specs.jobs import Sweep
from training import planted

SAMPLES = 4
SHARE = 0.9
SPENDING_TABLES = 5
DESCRIBING = {"telco": ["churn"], "bfi": ["gender", "education", "age"], "mall": ["CustomerID"], "campaign": ["ID"]}


def business():
    for name, describing in DESCRIBING.items():
        [path] = (DATA / "business").glob(f"{name}.csv*")
        yield name, pa.Table.from_pandas(pd.read_csv(path).drop(columns=describing))
    lines = pd.read_csv(DATA / "business/groceries.csv.gz", sep="\t", header=None)[0]
    yield "groceries", pa.table({"items": [line.split(",") for line in lines]})


def spending(seed):
    """Skewed amounts: of one population with a few tastes, and of segments."""
    random = np.random.default_rng(seed)
    for number in range(SPENDING_TABLES):
        rows, columns = int(random.choice([800, 3000, 9000])), int(random.integers(4, 12))
        tastes = random.normal(size=(rows, 3)) * [1, 0.6, 0.4]
        logs = tastes @ random.normal([[0.8], [0], [0]], 0.5, (3, columns)) + random.normal(0, 0.6, (rows, columns))
        amounts = np.maximum(50 * np.exp(logs) - random.uniform(0, 25, columns), 0).round(2)
        yield f"one population {number + 1}", pa.Table.from_pandas(pd.DataFrame(amounts).add_prefix("amount"))
    for number in range(SPENDING_TABLES):
        yield f"segments {number + 1}", pa.Table.from_pandas(planted.spending(random).drop(columns="truth"))


def steadiness(table, random, chooser=None):
    """The mean ARI between the samples' answers, on the rows that each two share, and the answers."""
    answers, labels = [], []
    for _ in range(SAMPLES):
        rows = np.sort(random.choice(len(table), round(SHARE * len(table)), replace=False))
        best = sweep(Sweep(indices=[], descriptors=0), Source.of(table.take(rows)), Host(), chooser=chooser).best
        answers.append(best.candidate)
        labels.append(pd.Series(best.labels, rows))
    pairs = (one.align(other, join="inner") for one, other in combinations(labels, 2))
    return np.mean([adjusted_rand_score(*pair) for pair in pairs]), answers


if __name__ == "__main__":
    seed = int(sys.argv[1]) if sys.argv[1:] else 1
    random = np.random.default_rng(seed)
    heading("Table", "Rows", "Mean ARI", "Answers")
    for title, tables in (("Business", business()), ("Spending", spending(seed))):
        aris = []
        for name, table in tables:
            ari, answers = steadiness(table, random)
            aris.append(ari)
            row(name, f"{len(table):,}", f"{ari:.2f}", ", ".join(f"{one.algorithm} {one.k}" for one in answers))
        row(f"**{title}**", "", f"**{np.mean(aris):.2f}**", "")
