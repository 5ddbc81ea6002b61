"""ROCK and QROCK against their textbook forms, and their search for θ."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import adjusted_rand_score

from rowkin.host import Host
from rowkin.jobs.generate import baskets, catbird, mixed_blobs
from rowkin.pipeline import run
from rowkin.specs.jobs import Cluster, Sweep
from rowkin.specs.rock import Rock
from tests import reference
from tests.support import cluster, groups, random_table, values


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
