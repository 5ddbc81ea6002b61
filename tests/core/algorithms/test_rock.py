"""ROCK and QROCK against their textbook forms, and their search for θ."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score, silhouette_score

from rowkin.algorithms.rock.leftovers import minimum_sizes, reduce_to_k
from rowkin.algorithms.rock.links import count_links
from rowkin.algorithms.rock.rows import Rows
from rowkin.host import Host
from rowkin.jobs.generate import baskets, catbird, mixed_blobs
from rowkin.pipeline import run
from rowkin.specs.jobs import DEFAULT_MAX_K, Cluster, Sweep
from rowkin.specs.rock import Rock
from tests import reference
from tests.support import assigned, cluster, context_of, groups, random_table, values


def neighbours(frame, theta, missing="category", self_neighbour=True):
    items = [
        {(name, str(v)) for name, v in row.items() if missing == "category" or pd.notna(v)}
        for _, row in frame.iterrows()
    ]
    near = np.array([[not a | b or len(a & b) / len(a | b) >= theta for b in items] for a in items])
    np.fill_diagonal(near, self_neighbour)
    return near.astype(int)


def textbook(links, h, raw):
    """Each merge's two lowest rows and goodness, until no link is left."""
    clusters = {row: [row] for row in range(len(links))}
    merges = []
    while True:
        offers = []
        for a, b in combinations(sorted(clusters), 2):
            count = links[np.ix_(clusters[a], clusters[b])].sum()
            if count:
                m = len(clusters[a])
                n = len(clusters[b])
                offers.append((-count / (1 if raw else (m + n) ** h - (m**h + n**h)), a, b))
        if not offers:
            return merges
        goodness, a, b = min(offers, key=lambda offer: (round(offer[0], 11), *offer[1:]))
        clusters[a] += clusters.pop(b)
        merges.append((a, b, -goodness))


@pytest.mark.parametrize("seed", range(16))
def test_merges_and_criterion_are_the_textbooks(seed):
    random = np.random.default_rng(seed)
    frame, _ = random_table(seed, int(random.integers(20, 75)), 0, 6, gaps=0.1)
    given = {
        "theta": random.choice([0.2, 0.35, 0.5, 0.7]),
        "missing": random.choice(["category", "ignore"]).item(),
        "self_neighbour": bool(seed % 2),
    }
    spec = Rock(
        **given, h=["1+2f", "1+f^2", 3.0][seed % 3], goodness="links" if seed % 5 == 4 else "standard", leftovers="keep"
    )
    found = cluster(frame, spec.model_dump(), 3)
    tree = found.predictor.hierarchy
    h = spec.exponent(spec.theta)
    near = neighbours(frame.iloc[tree.rows], **given)
    plain = np.reshape(textbook(near @ near, h, spec.goodness == "links"), (-1, 3))
    assert np.column_stack([tree.pairs, tree.heights]) == pytest.approx(plain)
    assert found.candidate.k == max(3, len(frame) - len(plain))
    inside = [
        np.triu((near @ near)[np.ix_(rows, rows)], 1).sum() * len(rows) ** (1 - h)
        for rows in map(list, groups(found.labels[tree.rows]))
    ]
    assert found.candidate.details["criterion"] == pytest.approx(sum(inside))


def test_the_ends_of_a_chain_have_one_link():
    chain = {"items": [["a", "b"], ["b", "c"], ["c", "d"]]}
    found = cluster(
        chain, {"name": "rock", "theta": 0.3, "self_neighbour": False, "goodness": "links", "leftovers": "keep"}, 1
    )
    assert groups(found.labels) == groups([0, 1, 0])
    assert found.predictor.hierarchy.heights.tolist() == [1]


@pytest.mark.parametrize("theta", [0.5, 0.7, 1])
def test_qrock_is_the_connected_components(theta):
    frame, _ = random_table(1, 200, 0, 7, gaps=0.05)
    assert groups(cluster(frame, {"name": "qrock", "theta": theta}).labels) == groups(
        connected_components(neighbours(frame, theta))[1]
    )


def test_leftovers_are_kept_marked_or_placed():
    frame = catbird([100, 80, 60], 20, 12, seed=2).to_pandas().drop(columns="truth")
    kept, marked, placed = (
        cluster(frame, {"name": "rock", "theta": 0.75, "leftovers": how}, 3) for how in ("keep", "outliers", "assign")
    )
    assert kept.candidate.k > 3
    assert (marked.candidate.k, placed.candidate.k, placed.candidate.outliers) == (3, 3, 0)
    assert marked.candidate.outliers == placed.candidate.details["leftovers"] > 0
    assert groups(marked.labels[marked.labels >= 0]) == groups(placed.labels[marked.labels >= 0])


@pytest.mark.parametrize("dtype", [int, bool, str])
def test_a_shared_zero_is_a_shared_item_except_in_a_basket(dtype):
    """Any two rows share 4 of their 8 items, which are all zeros."""
    flags = pd.DataFrame(np.eye(6).astype(int).astype(dtype)).add_prefix("flag")
    textbook = {"name": "rock", "theta": 0.5, "leftovers": "keep"}
    assert cluster(flags, textbook).candidate.k == 1
    assert cluster({"basket": [[name] for name in flags] * 2}, textbook).candidate.k == 6


def test_a_sweep_of_textbook_rock_has_one_candidate_once_the_links_run_out():
    frame = pd.DataFrame({name: list("abcdefgh") * 3 for name in "pq"})
    textbook = {"name": "rock", "theta": 0.5, "leftovers": "keep"}
    result = run(frame, Sweep(algorithms=[textbook], k={"max": 6}, indices=["silhouette"])).result
    assert [one.k for one in result.candidates] == [8]


def test_a_list_of_thetas_gives_a_curve_for_each():
    frame, _ = random_table(1, 200, 0, 7)
    result = run(
        frame, Sweep(algorithms=[{"name": "rock", "theta": [0.3, 0.4]}], k={"max": 3}, indices=["sledgeh"])
    ).result
    assert [(c.details["theta"], c.k) for c in result.candidates] == [(0.3, 2), (0.3, 3), (0.4, 2), (0.4, 3)]
    assert len(result.choices) == 2


@pytest.mark.parametrize(("name", "least"), [("soybean_small", 1), ("house_votes_84", 0.55), ("mushroom", 0.55)])
def test_automatic_theta(name, least):
    frame = reference.table(name)
    truth = frame.pop(frame.columns[-1])
    found = cluster(frame, "rock", truth.nunique())
    assert adjusted_rand_score(truth, found.labels) >= least
    assert len(found.candidate.details["tried"]) > 1


def test_baskets_are_clustered_scored_and_described_from_a_sample():
    table = baskets(3000, k=4, items=2000)
    host = Host()
    host.memory = 2**24
    outcome = run(
        table, Cluster(algorithm={"name": "rock"}, k=4, truth="truth", indices=["ari", "silhouette", "sledgeh"]), host
    )
    assert outcome.result.features.distance == "jaccard"
    assert values(outcome.best)["ari"] > 0.95
    assert "sample" in outcome.result.notes[0]
    top = outcome.best.clusters[0].descriptors[0]
    frame = table.to_pandas()
    assert top.support == pytest.approx(
        np.mean([top.value in basket for basket in frame["items"][outcome.best.labels == 0]])
    )


def test_qrock_finds_a_theta_where_few_pairs_are_neighbours():
    table = mixed_blobs(5000, 6, 0, 16, 4, 0.13, seed=1)
    assert cluster(table, "qrock", 6, truth="truth", indices=["ari"]).candidate.scores["ari"].value > 0.8


@pytest.mark.parametrize("density", [0.01, 0.3], ids=["sparse", "dense"])
def test_links_are_the_square_of_the_graph(density):
    near = np.random.default_rng(0).random((512, 512)) < density
    near |= near.T
    links = count_links(np.packbits(near, axis=1, bitorder="little").view(np.int64))
    is_pair = ~np.eye(512, dtype=bool)
    assert np.array_equal(links[is_pair], (near.astype(float) @ near)[is_pair])


def one_hot(frame):
    return pd.get_dummies(frame).to_numpy(float)


def mean_items(items, labels):
    return np.array([items[labels == label].mean(axis=0) for label in range(labels.max() + 1)])


def jaccard(left, right):
    """Of rows of items, or of clusters' mean items."""
    shared = left @ right.T
    return shared / (left.sum(axis=1)[:, None] + right.sum(axis=1) - shared)


def distinct_rows(seed, rows=200):
    """A table of categories with no row repeated, and in the order that ROCK gives it."""
    frame = random_table(seed, rows, 0, 8)[0].drop_duplicates()
    ordered = Rows.of(context_of(frame), Rock())
    return frame.iloc[ordered.dataset_rows], ordered


@pytest.mark.parametrize("seed", range(3))
def test_large_clusters_are_joined_by_average_linkage_and_leftovers_go_to_the_most_similar(seed):
    frame, rows = distinct_rows(seed)
    items = one_hot(frame)
    labels = np.arange(len(frame)) // 8
    is_kept = labels < 12
    labels[~is_kept] = 12 + np.arange((~is_kept).sum())
    found = reduce_to_k(rows, labels, k=4, minimum_size=8)

    means = mean_items(items[is_kept], labels[is_kept])
    tree = hierarchy.linkage((1 - jaccard(means, means))[np.triu_indices(12, 1)], "average")
    assert groups(found.assigned[is_kept]) == groups(hierarchy.fcluster(tree, 4, "maxclust")[labels[is_kept]])
    assert np.array_equal(found.with_outliers, np.where(is_kept, found.assigned, -1))
    similarities = jaccard(items[~is_kept], mean_items(items, found.with_outliers))
    chosen = similarities[np.arange(len(similarities)), found.assigned[~is_kept]]
    assert chosen == pytest.approx(similarities.max(axis=1))
    assert found.silhouette == pytest.approx(silhouette_score(items, found.assigned, metric="manhattan"))


def test_the_search_tries_the_stated_densities_and_exponents_and_keeps_the_best():
    frame, _ = distinct_rows(0)
    items = one_hot(frame)
    similarities = jaccard(items, items)
    similarities = similarities[(similarities > 0) & (similarities < 1)]
    densities = np.array([0.5, 0.4, 0.3, 0.2, 0.15, 0.1, 0.05, 0.02, 0.01])
    silhouettes = {}
    for theta in np.unique(np.quantile(similarities, 1 - densities, method="lower")):
        for h in (1 + 2 * (1 - theta) / (1 + theta), 3):
            labels = cluster(frame, {"name": "rock", "theta": theta, "h": h}, 3).labels
            silhouettes[round(theta, 4), round(h, 4)] = silhouette_score(items, labels, metric="manhattan")
    details = cluster(frame, "rock", 3).candidate.details
    tried = {(round(one["theta"], 4), round(one["h"], 4)): one["mismatch_silhouette"] for one in details["tried"]}
    assert tried == pytest.approx(silhouettes, abs=1e-4)
    assert details["mismatch_silhouette"] == pytest.approx(max(silhouettes.values()))


def test_a_new_row_goes_by_its_scaled_count_of_neighbours_or_else_to_the_most_similar_cluster():
    fitted, _ = distinct_rows(1, rows=120)
    new_rows = pd.DataFrame(np.random.default_rng(0).choice(list("abc"), (400, 8)), columns=fitted.columns)
    found = cluster(fitted, {"name": "rock", "theta": 0.4}, 5)
    items, new_items = np.split(one_hot(pd.concat([fitted, new_rows])), [len(fitted)])
    similarities = jaccard(new_items, items)
    members = np.eye(5)[found.labels]
    scores = (similarities >= 0.4) @ members / (members.sum(axis=0) + 1) ** (0.6 / 1.4)
    is_isolated = ~scores.any(axis=1)
    assert is_isolated.any()
    scores[is_isolated] = jaccard(new_items[is_isolated], mean_items(items, found.labels))
    is_new = similarities.max(axis=1) < 1
    chosen = scores[np.arange(len(new_rows)), assigned(found, new_rows)]
    assert chosen[is_new] == pytest.approx(scores.max(axis=1)[is_new])


def best_silhouette_of_components(rows, items, k):
    """Over every θ that changes the graph."""
    similarities = 1 - cdist(items, items, "jaccard")
    silhouettes = [-1]
    for theta in np.unique(similarities[similarities > 0]):
        _, labels = connected_components(similarities >= theta)
        for size in minimum_sizes(len(items), k):
            if k <= (np.bincount(labels) >= size).sum() <= 20 * k:
                silhouettes.append(reduce_to_k(rows, labels, k, size).silhouette)
    return max(silhouettes)


@pytest.mark.parametrize("seed", range(2))
def test_qrock_keeps_the_theta_and_the_k_with_the_best_silhouette(seed):
    frame, rows = distinct_rows(seed, rows=80)
    best = {k: best_silhouette_of_components(rows, one_hot(frame), k) for k in range(2, DEFAULT_MAX_K + 1)}
    for k in (2, 3, 5):
        assert cluster(frame, "qrock", k).candidate.details["mismatch_silhouette"] == pytest.approx(best[k])
    assert cluster(frame, "qrock").candidate.k == max(best, key=best.get)
