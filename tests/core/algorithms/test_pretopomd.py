"""PretopoMD against a plain version of its definitions, and its tuning."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.metrics import adjusted_rand_score, silhouette_score

from rowkin.algorithms.pretopomd.choice import best_of_each_k, most_agreed
from rowkin.algorithms.pretopomd.settings import Settings
from rowkin.algorithms.pretopomd.trials import Trial
from rowkin.clusterings.hierarchies import hierarchy_record
from rowkin.features.source import as_table
from rowkin.jobs.generate import mixed_blobs
from rowkin.pipeline import run
from rowkin.specs.jobs import Sweep
from rowkin.specs.pretopomd import PretopoMD
from tests.support import cluster, read, values


def case(seed):
    """A table, a spec with three networks, and each network's matrix of weights."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": random.random(60), "y": random.random(60), "z": random.random(60)})
    networks = {
        "a": {"columns": ["x", "y"], "radius": 0.3, "threshold": 0.9},
        "b": {"columns": ["z"], "radius": 0.1, "threshold": 0.7},
        "c": {"columns": ["y", "z"], "neighbours": 5, "threshold": 2},
    }
    weights = {}
    for name, network in networks.items():
        apart = cdist(frame[network["columns"]], frame[network["columns"]]) + np.diag([np.inf] * 60)
        weights[name] = (
            np.maximum(0, 1 - apart / network["radius"])
            if "radius" in network
            else 1.0 * (apart.argsort().argsort() < 5)
        )
    return (
        frame,
        {
            "name": "pretopomd",
            "networks": networks,
            "rule": "a AND (b OR c)",
            "seed_size": 3,
            "min_size": 4,
            "leftovers": "outliers",
        },
        weights,
    )


def holds(weights, spec, members):
    return {
        name: weights[name][:, sorted(members)].sum(axis=1) >= one["threshold"]
        for name, one in spec["networks"].items()
    }


def plain_paths(weights, spec, order):
    for row in order:
        strength = sum(weights.values())[row]
        path = [frozenset([row, *sorted(order, key=lambda other: -strength[other])[:2]])]
        while len(path) < 2 or path[-1] != path[-2]:
            held = holds(weights, spec, path[-1])
            path.append(path[-1] | set(np.flatnonzero(held["a"] & (held["b"] | held["c"])).tolist()))
        yield path


def attracts(b, a):
    return len(b) * len(a & b) / len(a) ** 2 >= 0.5


@pytest.mark.parametrize("seed", range(6))
def test_sets_hierarchy_and_clusters_follow_their_definitions(seed):
    frame, spec, weights = case(seed)
    found = cluster(frame, spec, features={"scale": "none"})
    tree = found.predictor.hierarchy
    paths = list(plain_paths(weights, spec, tree.rows.tolist()))
    every = [frozenset(one.rows) for one in hierarchy_record(tree, every_set=True, members=True, limit=9999).sets]
    assert sorted(map(sorted, every)) == sorted(map(sorted, {one for path in paths for one in path}))

    kept = []
    for one in every:
        if not any(attracts(one, other) and attracts(other, one) for other in kept):
            kept.append(one)
    listed = hierarchy_record(tree, members=True).sets
    assert [frozenset(one.rows) for one in listed] == kept
    for one, members in zip(listed, kept, strict=True):
        larger = [len(other) for other in kept if len(other) > len(members) and attracts(other, members)]
        assert (None if one.parent is None else listed[one.parent].size) == min(larger, default=None)

    closures = sorted(dict.fromkeys(path[-1] for path in paths), key=len, reverse=True)
    clusters = [
        one
        for place, one in enumerate(closures)
        if len(one) >= 4 and not any(attracts(b, one) for b in closures[:place])
    ]
    assert set(np.flatnonzero(found.labels >= 0)) == set().union(*clusters)


def test_a_row_is_explained_by_its_weights_to_its_cluster():
    frame, spec, weights = case(0)
    found = cluster(frame, spec, features={"scale": "none"})
    batch = as_table(frame).to_batches()[0]
    for row in np.flatnonzero(found.labels == 0):
        answer = found.predictor.explain_row(batch[row : row + 1])
        assert {pull.network: pull.weight for pull in answer.rule.networks} == pytest.approx(
            {n: w[row, found.labels == 0].sum() for n, w in weights.items()}
        )
        held = {name: value[row] for name, value in holds(weights, spec, np.flatnonzero(found.labels == 0)).items()}
        assert answer.rule.clauses_held == [f"a AND {other}" for other in "bc" if held["a"] and held[other]]
        assert (answer.cluster, answer.rule.how) == (0, "rule" if answer.rule.clauses_held else "seed")


def test_random_walks_are_seeded_and_follow_edges():
    frame, spec, weights = case(1)
    first, again, other = (
        cluster(frame, spec | {"seeds": "random_walk"}, seed=seed, features={"scale": "none"}).predictor.hierarchy
        for seed in (1, 1, 2)
    )
    assert first.space.seeds.tolist() == again.space.seeds.tolist() != other.space.seeds.tolist()
    walks = first.rows[first.space.seeds]
    assert (sum(weights.values())[walks[:, :-1], walks[:, 1:]] > 0).all()


@pytest.mark.parametrize(("k", "columns"), [(3, 5), (10, 5), (3, 15)])
def test_it_tunes_itself_with_and_without_k(k, columns):
    table = mixed_blobs(500, k, columns, columns, seed=3)
    assert values(cluster(table, "pretopomd", k, truth="truth", indices=["ari"]))["ari"] > 0.9
    assert cluster(table, "pretopomd", truth="truth").candidate.k == k


def test_a_categorical_table_full_of_duplicates():
    table = mixed_blobs(2000, 3, 0, 5, seed=3)
    peer = values(cluster(table, "mixture", 3, truth="truth", indices=["ari"]))["ari"]
    assert values(cluster(table, "pretopomd", 3, truth="truth", indices=["ari"]))["ari"] > peer - 0.05


def test_a_k_that_it_cannot_reach_is_skipped():
    result = run(
        mixed_blobs(100, 3, deviation=0.02), Sweep(algorithms=[{"name": "pretopomd"}], k={"min": 60, "max": 60})
    ).result
    assert "No setting gives 60" in result.skipped[0].reason


def test_the_papers_example_changes_with_its_rule():
    from examples.position_size_shape import NETWORKS, shapes

    frame = shapes()
    features = frame.drop(columns=["place", "is_large"])
    every = cluster(features, {"name": "pretopomd", "networks": NETWORKS, "rule": "position AND size AND shape"})
    assert adjusted_rand_score(frame.groupby(["place", "is_large", "shape"]).ngroup(), every.labels) == 1
    either = cluster(features, {"name": "pretopomd", "networks": NETWORKS, "rule": "position AND (size OR shape)"})
    assert adjusted_rand_score(frame["place"], either.labels) == 1
    inner = [
        frame.iloc[one.rows]
        for one in hierarchy_record(either.predictor.hierarchy, members=True).sets
        if one.parent is not None
    ]
    assert all(part["place"].nunique() == 1 for part in inner)
    assert any(len(part) > 10 and 1 in (part["shape"].nunique(), part["is_large"].nunique()) for part in inner)


def test_the_papers_radius_and_threshold_count_every_copy_of_a_row():
    distinct = np.random.default_rng(0).random((50, 2))
    rows = np.vstack([distinct, distinct[:20], distinct[:5]])
    spec = {"square_length_coeff": 1.2, "radius_coeff": 3, "closest_coeff": 0.8, "threshold_power": 1.5}
    details = cluster(rows, {"name": "pretopomd", **spec}, features={"scale": "none"}).candidate.details
    distances = cdist(rows, rows)
    square_length = 1.2 * distances.max() / np.sqrt(75)
    close_counts = (distances < 0.8 * square_length).sum(axis=1)
    plain = {"radius": 3 * square_length, "threshold": np.mean(1 / close_counts) ** 1.5}
    assert details["networks"]["all"] == pytest.approx(plain)


def settings_of(frame, **spec):
    return Settings(PretopoMD(**spec), read(frame, scale="none").whole, random_seed=0, memory=2**30)


def trials_of(settings, partitions):
    """As if some setting had given each partition, with no leftovers."""
    space = next(settings.by_networks())[0]
    return [Trial(space, labels.max() + 1, labels, labels) for labels in partitions]


def test_each_k_keeps_the_trial_with_the_best_silhouette_under_the_rule():
    frame, spec, _ = case(0)
    settings = settings_of(frame, **spec)
    a, b, c = (squareform(pdist(frame[network["columns"]])) for network in spec["networks"].values())
    distances = np.maximum(a / a.mean(), np.minimum(b / b.mean(), c / c.mean()))
    assert settings.rule_distances == pytest.approx(distances, abs=1e-6)

    partitions = [pd.qcut(frame[name], k, labels=False).to_numpy() for k in (2, 3) for name in frame]
    trials = trials_of(settings, partitions)
    ranked = sorted(trials, key=lambda trial: silhouette_score(distances, trial.labels, metric="precomputed"))
    assert best_of_each_k(trials, settings) == {trial.k: trial for trial in ranked}


@pytest.mark.parametrize(
    ("trials_by_k", "chosen"), [({2: 7, 3: 4, 4: 3}, 3), ({2: 7, 3: 3, 4: 3}, 2), ({2: 3, 3: 2}, 2), ({1: 9, 2: 1}, 2)]
)
def test_with_no_k_the_largest_wins_that_has_over_two_trials_and_over_half_the_most(trials_by_k, chosen):
    settings = settings_of({"x": np.arange(24.0)})
    partitions = [np.arange(24) * k // 24 for k, count in trials_by_k.items() for _ in range(count)]
    assert most_agreed(trials_of(settings, partitions), settings).k == chosen
