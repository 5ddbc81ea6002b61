"""How good the default sweep's answer is, with no k given. The argument is a seed for the folds and the generators.

Each public table is swept with a chooser that was trained without it and its relatives.
"""

import sys

import numpy as np
import pandas as pd

from benchmarks.harness import heading, row
from benchmarks.tables import SUITES
from rowkin.features.source import Source
from rowkin.host import Host
from rowkin.jobs.sweep import sweep
from rowkin.kernels import parallel
from rowkin.pipeline import run
from rowkin.specs.jobs import Cluster, Sweep
from training.examples import all_examples
from training.folds import cross_validate

SPLITS = 3
FINDABLE = 0.3
"""A corpus table counts as findable if some known method reaches this ARI on it."""
GENERATED_SUITES = ("catbird", "mixed", "big", "null")


def held_out(examples, seed):
    """Each public table's example, with a chooser that has not seen it, once for each split."""
    for split in range(SPLITS):
        choosers, _ = cross_validate(examples, np.random.default_rng([seed, split]))
        pairs = zip(examples, choosers, strict=True)
        yield [(example, chooser) for example, chooser in pairs if example.table.suite != "generated"]


def suite_of(table):
    if table.suite == "corpus":
        return "corpus, findable" if table.best_known_ari >= FINDABLE else "corpus, the rest"
    return table.suite


def answer(frame, kinds, chooser=None):
    spec = Sweep(truth="truth", indices=["ari"], features={"kinds": kinds}, descriptors=0)
    outcome = sweep(spec, Source.of(frame), Host(), chooser=chooser)
    recommended = outcome.result.recommended
    return {
        "ARI": _ari(outcome.best),
        "ARI if none is 0": _ari(outcome.best) if recommended else 0,
        "k": outcome.best.candidate.k,
        "hit rate": bool(recommended) and recommended.k == frame["truth"].nunique(),
        "none": not recommended,
        "confidence": recommended.confidence if recommended else None,
        "expected ARI": recommended.expected_ari if recommended else None,
    }


def baselines(example):
    table = example.table
    fields = {"truth": "truth", "indices": ["ari"], "features": {"kinds": table.kinds}, "descriptors": 0}
    kmeans = {"name": "kmeans"}
    by_silhouette = run(table.frame, Sweep(algorithms=[kmeans], select_by="silhouette", distance="euclidean", **fields))
    told_k = run(table.frame, Cluster(algorithm=kmeans, k=table.k, **fields))
    return {
        "k-means by silhouette": _ari(by_silhouette.best),
        "k-means told k": _ari(told_k.best),
        "the pool's best": example.aris.max(),
    }


def _ari(clustering):
    return clustering.candidate.scores["ari"].value or 0


def public_answers(splits):
    def record(pair):
        example, chooser = pair
        table = example.table
        return {"suite": suite_of(table), "name": table.name, "classes": table.k} | answer(
            table.frame, table.kinds, chooser
        )

    answers = pd.concat(
        pd.DataFrame(parallel.each(record, pairs)).assign(split=split) for split, pairs in enumerate(splits)
    )
    of_peers = pd.DataFrame(parallel.each(baselines, [example for example, _ in splits[0]]))
    return answers.join(of_peers)


def report_public(answers):
    columns = [
        "ARI",
        "ARI if none is 0",
        "k-means by silhouette",
        "k-means told k",
        "the pool's best",
        "hit rate",
        "none",
    ]
    by_suite = answers.groupby("suite", sort=False)
    summary = by_suite[columns].mean()
    summary.insert(0, "tables", by_suite["name"].nunique())
    by_split = answers.pivot_table("ARI", "suite", "split").round(3)
    gains = (answers["ARI"] - answers["k-means told k"]).groupby([answers["suite"], answers["name"]]).mean()
    show(summary.assign(splits=by_split.apply(list, axis=1), **{"error of the gain": gains.groupby("suite").sem()}))

    recommended = answers.dropna(subset="confidence").astype({"expected ARI": float})
    by_confidence = recommended.groupby("confidence")
    show(by_confidence[["expected ARI", "ARI"]].mean().assign(share=by_confidence.size() / len(recommended)))
    print(f"Mean error of the expected ARI: {(recommended['expected ARI'] - recommended['ARI']).abs().mean():.3f}\n")
    labelled = answers[answers["suite"] == "labelled"].groupby("name")
    show(labelled.agg(classes=("classes", "first"), k=("k", list), ARI=("ARI", "mean"), none=("none", "mean")))


def report_generated(seed):
    """With the shipped chooser, on tables that it was not trained on."""

    def record(entry):
        suite, name, frame, kinds = entry
        return {"suite": suite, "name": name} | answer(frame, kinds)

    answers = pd.DataFrame(
        parallel.stream(record, (entry for suite in GENERATED_SUITES for entry in SUITES[suite](seed)))
    )
    by_suite = answers.groupby("suite", sort=False)
    show(by_suite[["hit rate", "ARI", "none"]].mean().assign(tables=by_suite.size()))
    is_wrong = np.where(answers["suite"] == "null", ~answers["none"], ~answers["hit rate"])
    show(answers[is_wrong].set_index("name")[["suite", "k", "ARI", "confidence"]])


def show(frame):
    frame = frame.reset_index()
    heading(*frame.columns)
    for cells in frame.round(3).itertuples(index=False):
        row(*cells)
    print()


if __name__ == "__main__":
    seed = int(sys.argv[1]) if sys.argv[1:] else 1
    with parallel.serial_blas():
        report_public(public_answers(list(held_out(all_examples(), seed))))
        report_generated(seed)
