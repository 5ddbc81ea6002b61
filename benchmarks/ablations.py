"""What the parts of the default sweep earn, and what those that it leaves out would. The argument is a seed.

Each public table is judged with a chooser that was trained without it and its relatives.
"""

import sys
import time
from itertools import islice
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.stats import zscore

from benchmarks.choosing import FINDABLE, answer, held_out, show
from rowkin.kernels import parallel
from rowkin.pipeline import run
from rowkin.selection.chooser import beliefs_from
from rowkin.specs.indices import INDICES
from rowkin.specs.jobs import Sweep, Validate
from rowkin.views.screening import Screening
from training.examples import all_examples, searched_sample
from training.tables import generated_tables

WITHOUT = {
    "nothing": ("rowkin.views.catalogue.LISTED_NAMES", 0),
    "merging dummies": ("rowkin.views.catalogue.find_dummies", lambda _: None),
    "screening columns": ("rowkin.views.catalogue.screen", lambda *_: Screening([], [])),
    "evening out skew": ("rowkin.views.preparation.warp", lambda *_: None),
    "setting outliers aside": ("rowkin.views.catalogue.guarded", lambda view, *_: view),
}
PAPERS_INDICES = ["sledgeh", "sledge", "cubage", "cdr", "davies_bouldin", "bd_silhouette", "bd_dunn"]
INDEX_WEIGHT = 0.3
"""What one deviation of an index adds to a partition's score."""


def _group(example):
    return "shapes" if example.table.suite == "shapes" else "real"


def without_each_rule(pairs, seed):
    """The mean ARI of the answer. The generated tables are new, and have the nuisances that the rules are for."""
    cases = [(_group(example), example.table, chooser) for example, chooser in pairs]
    cases += [("generated", table, None) for table in islice(generated_tables(seed), 120)]
    aris = {}
    for rule, (target, replacement) in WITHOUT.items():
        with patch(target, replacement):
            aris[rule] = parallel.each(lambda case: answer(case[1].frame, case[1].kinds, case[2])["ARI"], cases)
    return pd.DataFrame(aris).groupby([group for group, _, _ in cases]).mean().T.rename_axis("without")


def with_other_members(examples):
    """What each algorithm would add to the best partition in the pool, and the time that its fits take."""
    records = []
    for example in examples:
        for name in ("rock", "pretopomd"):
            fields = {"truth": "truth", "indices": ["ari"], "features": {"kinds": example.table.kinds}}
            spec = Sweep(algorithms=[{"name": name, "view": "even"}], select_by="cdr", descriptors=0, **fields)
            started = time.perf_counter()
            candidates = run(example.table.frame, spec).result.candidates
            best = max((candidate.scores["ari"].value or 0 for candidate in candidates), default=0)
            gain = max(0, best - example.aris.max())
            records.append({"with": name, "gain": gain, "seconds": time.perf_counter() - started})
    return pd.DataFrame(records).groupby("with").mean()


def with_each_index(pairs):
    """The mean ARI of the consensus pick, if an index adds to the chooser's scores, and if it picks alone."""
    records = []
    for example, chooser in pairs:
        scores = chooser.scores(example.inputs)
        records.append({"index": "none", "added": _consensus(example, scores), "alone": np.nan})
        for index, values in _index_values(example).items():
            alone = example.aris[np.where(example.is_allowed, values, -np.inf).argmax()]
            records.append(
                {"index": index, "added": _consensus(example, scores + INDEX_WEIGHT * values), "alone": alone}
            )
    return pd.DataFrame(records).groupby("index", sort=False).mean()


def _consensus(example, scores):
    rand = example.measured.rand
    return example.aris[np.where(example.is_allowed, rand @ beliefs_from(scores, rand), -np.inf).argmax()]


def _index_values(example):
    """For each index, the (partitions,) values as standard scores, higher for better."""
    sample = searched_sample(example.table)
    columns = {f"partition {place}": labels[sample.merged_into] for place, labels in enumerate(example.pool.labels)}
    frame = (
        example.table.frame.iloc[sample.rows].drop(columns="truth").reset_index(drop=True).join(pd.DataFrame(columns))
    )
    spec = Validate(
        labels=list(columns), indices=PAPERS_INDICES, features={"kinds": example.table.kinds}, descriptors=0
    )
    candidates = run(frame, spec).result.candidates
    found = {}
    for index in PAPERS_INDICES:
        values = np.array([candidate.scores[index].value for candidate in candidates], float)
        sign = 1 if INDICES[index].direction == "higher" else -1
        found[index] = sign * np.nan_to_num(zscore(values, nan_policy="omit"))
    return found


def report(pairs, seed):
    findable = [(example, chooser) for example, chooser in pairs if example.aris.max() >= FINDABLE]
    real = [(example, chooser) for example, chooser in findable if _group(example) == "real"]
    print(
        f"{len(real)} real tables and {len(findable) - len(real)} shapes, on which some partition reaches {FINDABLE}.\n"
    )
    show(without_each_rule(findable, seed))
    show(with_other_members([example for example, _ in real]))
    show(with_each_index(real))


if __name__ == "__main__":
    seed = int(sys.argv[1]) if sys.argv[1:] else 1
    with parallel.serial_blas():
        report(next(held_out(all_examples(), seed)), seed)
