"""The pairwise indices."""

import numpy as np
from sklearn import metrics

from benchmarks.harness import job, library, peer_seconds, seconds
from benchmarks.peers.cases import blobs, case, coded, report, with_partitions


@case
def silhouettes(stack):
    table, labels = with_partitions(plain := blobs(20_000, 6, 20, 0))
    points, spec = coded(plain).to_numpy(), {"kind": "validate", "labels": list(labels)}
    values = []
    theirs = peer_seconds(lambda: values.append([metrics.silhouette_score(points, one) for one in labels.values()]))
    ours = library(table, **spec, indices=["silhouette"], descriptors=0)
    error = np.abs(np.subtract([c.scores["silhouette"].value for c in ours().result.candidates], values[0])).max()
    work = "Silhouettes of 9 partitions, 20,000 × 20"
    report(f"{work}: library", "scikit-learn", theirs, alone := seconds(ours), 80, f"error {error:.0e}")
    report(
        f"{work}: HTTP job",
        "scikit-learn",
        theirs,
        seconds(job(stack, stack.client.upload(table), **spec, indices=["silhouette"])),
        40,
    )
    report(
        "Every index for those partitions",
        "our silhouettes × 3",
        3 * alone,
        seconds(library(table, **spec, descriptors=0)),
        1,
    )


@case
def gower(stack):
    from gower import gower_matrix

    def peer(rows):
        table, labels = with_partitions(plain := blobs(rows, 5, 5, 5))
        frame = plain.to_pandas().astype({f"c{j}": object for j in range(5)})

        def work():
            matrix = gower_matrix(frame, cat_features=[False] * 5 + [True] * 5)
            return [metrics.silhouette_score(matrix, one, metric="precomputed") for one in labels.values()]

        return table, peer_seconds(work)

    spec = {"kind": "validate", "labels": [f"k{k}" for k in range(2, 11)], "indices": ["silhouette"]}
    table, theirs = peer(5000)
    report(
        "Gower silhouettes of 9 partitions, 5,000 × 10: library",
        "gower + scikit-learn",
        theirs,
        seconds(library(table, **spec, descriptors=0), 15),
        500,
    )
    million = job(stack, stack.client.upload(with_partitions(blobs(1_000_000, 5, 5, 5))[0]), **spec)
    exact = all(c["scores"]["silhouette"]["exact"] for c in million()["result"]["candidates"])
    report(
        "The same for 1,000,000 rows: HTTP job",
        "those on 10,000 rows",
        peer(10_000)[1],
        seconds(million, 3),
        1,
        "exact" if exact else "sampled",
    )
