"""The algorithms, and FAMD."""

import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from sklearn import metrics
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.datasets import make_moons

from benchmarks.harness import DATA, job, library, peer_seconds, seconds
from benchmarks.peers.cases import CENTROID_INDICES, blobs, case, coded, report
from rowkin.features.famd import Famd
from rowkin.jobs.generate import big_blobs, mixed_blobs
from tests.support import read


@case
def prototypes(stack):
    from kmodes.kmodes import KModes
    from kmodes.kprototypes import KPrototypes

    for name, numbers in (("kprototypes", 5), ("kmodes", 0)):
        for rows in (5000, 20_000):
            table, spec = (
                blobs(rows, 5, numbers, 10 - numbers),
                {"kind": "cluster", "algorithm": {"name": name}, "k": 5, "indices": []},
            )
            cells, options = (
                coded(table).to_numpy(),
                {"n_clusters": 5, "n_init": 10, "init": "Huang", "n_jobs": 2, "random_state": 0},
            )
            peer = KPrototypes(gamma=0.5, **options) if numbers else KModes(**options)
            given = {"categorical": list(range(5, 10))} if numbers else {}
            peer.fit(cells[:200], **given)
            theirs = peer_seconds(lambda peer=peer, cells=cells, given=given: peer.fit(cells, **given))
            ours = library(table, **spec, descriptors=0)
            quality = f"cost {ours().result.candidates[0].details['cost'] / peer.cost_:.3f} of theirs"
            if rows == 5000:
                report(
                    f"{name}, 5,000 × 10, k = 5, 10 starts: library", "kmodes", theirs, seconds(ours, 15), 300, quality
                )
            else:
                report(
                    f"{name}, 20,000 × 10: HTTP job",
                    "kmodes",
                    theirs,
                    seconds(job(stack, stack.client.upload(table), **spec), 9),
                    100,
                    quality,
                )


@case
def mixture(_):
    from stepmix.stepmix import StepMix

    table = blobs(5000, 5, 0, 5)
    peer, cells = (
        StepMix(5, measurement="categorical", n_init=10, random_state=0, progress_bar=0),
        coded(table).to_numpy(),
    )
    theirs = peer_seconds(lambda: peer.fit(cells))
    ours = library(
        table, kind="cluster", algorithm={"name": "mixture", "starts": 10}, k=5, indices=["bic"], descriptors=0
    )
    quality = f"BIC {ours().result.candidates[0].scores['bic'].value / peer.bic(cells):.4f} of theirs"
    report("Latent classes, 5,000 × 5, k = 5, 10 starts", "stepmix", theirs, seconds(ours), 50, quality)


@case
def fuzzy(_):
    from skfuzzy import cmeans

    table = blobs(50_000, 6, 10, 0)
    points, found = coded(table).to_numpy().T, []
    theirs = peer_seconds(lambda: found.append(cmeans(points, 6, 1.5, 1e-3, 300, seed=0)))
    ours = library(
        table, kind="cluster", algorithm={"name": "fuzzy_cmeans", "m": 1.5}, k=6, indices=["fpc"], descriptors=0
    )
    quality = f"FPC {ours().result.candidates[0].scores['fpc'].value:.3f}, theirs {found[0][-1]:.3f}"
    report("Fuzzy c-means, 50,000 × 10, c = 6", "scikit-fuzzy", theirs, seconds(ours), 5, quality)


@case
def famd(_):
    from prince import FAMD

    table = blobs(50_000, 6, 10, 10)
    frame = table.to_pandas()

    def ours():
        features = read(table)
        return Famd.fit(features).coordinates(features.whole)

    report(
        "FAMD, 50,000 × 20",
        "prince",
        peer_seconds(lambda: FAMD(n_components=20).fit_transform(frame)),
        seconds(ours),
        5,
    )


@case
def trees(_):
    import fastcluster

    table = blobs(10_000, 6, 20, 0)
    points = coded(table).to_numpy()
    for linkage in ("ward", "average"):
        ours = library(
            table,
            kind="sweep",
            algorithms=[{"name": "hierarchical", "linkage": linkage}],
            indices=[],
            select_by="sse",
            descriptors=0,
        )
        theirs = peer_seconds(lambda linkage=linkage: fastcluster.linkage(points, linkage))
        report(
            f"{linkage.title()} linkage, 10,000 × 20, cut at 14 k",
            "fastcluster, tree only",
            theirs,
            seconds(ours, 3),
            1,
        )


def shaped_tables():
    """Each is a name, points and their groups. The last has more rows than the graph methods fit."""
    yield "moons, 10,000 × 2", *make_moons(10_000, noise=0.08, random_state=29)
    for rows, columns in ((1000, 10), (10_000, 20), (30_000, 10)):
        table = mixed_blobs(rows, 6, columns, 0, deviation=0.1, seed=29)
        yield f"blobs, {rows:,} × {columns}", coded(table.drop_columns("truth")).to_numpy(), table["truth"].to_numpy()


def beside_graph_peer(name, peer_name, peer_for, target):
    """`peer_for(k)` makes the peer's estimator. A new one is made for each run, since genieclust keeps its tree."""
    for work, points, truth in shaped_tables():
        k = len(np.unique(truth))
        spec = {"algorithm": {"name": name}, "k": k, "features": {"scale": "none"}, "indices": [], "descriptors": 0}
        ours = library(pd.DataFrame(points).add_prefix("x"), kind="cluster", **spec)
        found = []
        theirs = peer_seconds(lambda k=k, points=points, found=found: found.append(peer_for(k).fit_predict(points)))
        our_ari = metrics.adjusted_rand_score(truth, ours().clusterings[0].labels)
        quality = f"ARI {our_ari:.3f}, theirs {metrics.adjusted_rand_score(truth, found[0]):.3f}"
        report(f"{name.title()}, {work}, k = {k}", peer_name, theirs, seconds(ours), target, quality)


@case
def genie(_):
    from genieclust import Genie

    beside_graph_peer("genie", "genieclust", Genie, 1)


@case
def spectral(_):
    # scikit-learn counts a row among its own neighbours.
    options = {"affinity": "nearest_neighbors", "n_neighbors": 11, "assign_labels": "cluster_qr", "random_state": 0}
    beside_graph_peer("spectral", "scikit-learn", partial(SpectralClustering, n_jobs=-1, **options), 10)


@case
def rock(stack):
    if not shutil.which("Rscript") or not (DATA / "reference/mushroom.csv").exists():
        return
    whole = pd.read_csv(DATA / "reference/mushroom.csv", na_values="?").iloc[:, :-1]
    for work, frame, theta, targets in (
        ("mushroom, θ 0.8", whole, 0.8, (150, 25)),
        ("5,000 of its rows, θ 0.5", whole.sample(5000, random_state=0), 0.5, (50, None)),
    ):
        with tempfile.TemporaryDirectory() as folder:
            frame.to_csv(path := Path(folder, "rows.csv"), index=False)
            script = f"""suppressMessages(library(cba))
                x <- as.dummy(read.csv("{path}", stringsAsFactors=TRUE, na.strings=""))
                t <- system.time(r <- rockCluster(x, n=20, theta={theta}))[["elapsed"]]
                cat("\\n", t, length(unique(r$cl)))"""
            theirs, clusters = map(float, subprocess.check_output(["Rscript", "-e", script]).split()[-2:])
        algorithm = {"name": "rock", "theta": theta, "missing": "ignore", "self_neighbour": False, "leftovers": "keep"}
        spec = {"kind": "cluster", "algorithm": algorithm, "k": 20, "indices": [], "features": {"include": list(frame)}}
        ours = library(pa.table(frame.astype("category").reset_index(drop=True)), **spec, descriptors=0)
        report(
            f"ROCK, {work}: library",
            "R cba",
            theirs,
            seconds(ours, 9),
            targets[0],
            f"{ours().result.candidates[0].k} clusters, theirs {clusters:.0f}",
        )
        report(f"ROCK, {work}: HTTP job", "R cba", theirs, seconds(job(stack, stack.upload(frame), **spec)), targets[1])


@case
def pretopomd(_):
    def at(rows):
        return library(
            blobs(rows, 3, 10, 10, 0.15),
            kind="cluster",
            algorithm={"name": "pretopomd"},
            k=3,
            indices=[],
            descriptors=0,
        )

    report(
        "PretopoMD with tuning, 1,000 × 20",
        "the authors' program, as stated; not run here",
        27.8,
        seconds(at(1000)),
        100,
    )
    report("PretopoMD, 50,000 rows", "our 5,000 rows × 12", 12 * seconds(at(5000), 3), seconds(at(50_000), 1), 1)


@case
def kmeans(stack):
    import faiss

    table = pa.Table.from_batches(big_blobs(2_200_000, 11, seed=29)).drop_columns("truth")
    points, inertia = table.to_pandas().to_numpy(), {}

    def scored(labels):
        return metrics.calinski_harabasz_score(points, labels), metrics.davies_bouldin_score(points, labels)

    def with_sklearn():
        for k in range(2, 16):
            scored((model := KMeans(k, random_state=0).fit(points)).labels_)
            inertia[k] = model.inertia_

    def with_faiss():
        single = np.ascontiguousarray(points, np.float32)
        for k in range(2, 16):
            (model := faiss.Kmeans(20, k)).train(single)
            scored(model.index.search(single, 1)[1][:, 0])

    spec = {
        "kind": "sweep",
        "algorithms": [{"name": "kmeans"}],
        "indices": [*CENTROID_INDICES, "sse"],
        "select_by": "bd_dunn",
        "features": {"scale": "none"},
    }
    ours, theirs = library(table, **spec, descriptors=0), peer_seconds(with_sklearn)
    worst = max(c.scores["sse"].value / inertia[c.k] for c in ours().result.candidates)
    work = "k-means for k = 2…15 with centroid indices, 2,200,000 × 20"
    report(f"{work}: library", "faiss + scikit-learn's indices", peer_seconds(with_faiss), seconds(ours, 3), 10)
    report(
        f"{work}: HTTP job",
        "scikit-learn",
        theirs,
        seconds(job(stack, stack.client.upload(table), **spec), 3),
        8,
        f"inertia at most {worst:.3f} of theirs",
    )
