"""How often the default sweep finds the right answer, with no k given. Arguments: a seed, then suites."""

import sys
import time
from itertools import product

import numpy as np
import pandas as pd
from rowkin.selection.climb import Climb
from rowkin.selection.preparation import least_cluster_size
from rowkin.selection.verdict import Bars
from sklearn.metrics import adjusted_rand_score

from benchmarks.harness import heading, row
from benchmarks.tables import SUITES
from rowkin.algorithms.base import Context
from rowkin.distances.space import Metric
from rowkin.kernels import parallel
from rowkin.pipeline import run
from rowkin.specs.jobs import Sweep
from tests.support import read


def answer(entry):
    suite, name, frame, kinds = entry
    outcome = run(frame, Sweep(truth="truth", indices=["ari"], features={"kinds": kinds}, descriptors=0))
    found, true_k = outcome.result.recommended, frame["truth"].nunique()
    return {
        "suite": suite,
        "name": name,
        "true k": true_k,
        "k": found.k if found else 1,
        "hit": (found.k if found else 1) == true_k,
        "ARI": outcome.best.candidate.scores["ari"].value if found else float(true_k == 1),
        "structure": outcome.result.structure,
        "confidence": found.confidence if found else "",
    }


def left_out_ari():
    """Each labelled table in turn, under the bars that do best on the other fifteen."""
    grid = [Bars(*bars) for bars in product((3.4, 3.6, 3.8, 4), (0.8, 0.85, 0.9), (1, 1.15, 1.3, 1.6), (0, 0.15, 0.3))]

    def under_each(entry):
        *_, frame, kinds = entry
        truth, ks = pd.factorize(frame.pop("truth"))[0], list(range(2, 16))
        table = read(frame, kinds=kinds)
        climb = Climb.of(Sweep(), Context(table, Metric("euclidean"), 0, 2**32), ks)
        chosen = [climb.choose(ks, least_cluster_size(table), bars)[0] for bars in grid]
        return [adjusted_rand_score(truth[climb.sample.rows], rung.labels[climb.sample.merged_into]) for rung in chosen]

    scores = np.array(parallel.each(under_each, SUITES["labelled"](0)))
    return np.mean([own[(scores.sum(axis=0) - own).argmax()] for own in scores])


def show(frame):
    heading(*frame.columns)
    for cells in frame.round(3).itertuples(index=False):
        row(*cells)
    print()


if __name__ == "__main__":
    seed, suites, started = int(sys.argv[1]) if sys.argv[1:] else 1, sys.argv[2:] or list(SUITES), time.monotonic()
    with parallel.serial_blas():
        answers = pd.DataFrame(parallel.stream(answer, (entry for suite in suites for entry in SUITES[suite](seed))))
        summary = {"tables": ("hit", "size"), "hit rate": ("hit", "mean"), "mean ARI": ("ARI", "mean")}
        show(answers.groupby("suite", sort=False).agg(**summary, none=("k", lambda ks: (ks == 1).mean())).reset_index())
        judged = answers[(answers["confidence"] != "") & (answers["suite"] != "categorical")]
        show(judged.groupby("confidence").agg(**summary).reset_index())
        show(
            answers[
                answers["suite"].isin(["labelled", "extra"]) | (~answers["hit"] & (answers["suite"] != "categorical"))
            ]
        )
        if "labelled" in suites:
            print(f"Leaving one labelled table out: mean ARI {left_out_ari():.3f}")
    print(f"{time.monotonic() - started:.0f} s")
