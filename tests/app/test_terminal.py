"""What `rowkin run` prints, for results that are built here."""

import pytest
from rich.console import Console

from rowkin.results import Best, Evidence, FeatureUse, Recommendation, Result, Skipped, Stability
from rowkin_app.terminal import show_result
from tests.support import built_candidate

CANDIDATES = [
    built_candidate("mixture", 3, silhouette=0.5),
    built_candidate("kmeans", 2, silhouette=0.625),
    built_candidate("hierarchical", 7, silhouette=0.25),
]
BEST = Best(**dict(CANDIDATES[0]))
EVIDENCE = [Evidence(k=2, support=0.25, algorithm="kmeans"), Evidence(k=3, support=0.75, algorithm="mixture")]


def printed(spec=None, clusters=None, **fields):
    """The lines, with single spaces."""
    features = FeatureUse(columns={"x": "numeric"}, rows=9, distance="euclidean", scale="standard")
    result = Result(**{"candidates": CANDIDATES, "best": BEST, "features": features} | fields)
    clustering = {"clustering_id": BEST.clustering_id, "clusters": [], "outliers": 0} | (clusters or {})
    job = {"spec": spec or {}, "result": result.model_dump(mode="json")}
    console = Console(width=200)
    with console.capture() as capture:
        show_result(
            console, {"name": "table", "rows": 9, "notes": [], "columns": []}, job, clustering if result.best else None
        )
    return [" ".join(line.split()) for line in capture.get().splitlines()]


def test_a_recommendation_comes_with_its_evidence_and_its_expected_ari():
    stability = Stability(resamples=1, sample_rows=9, clusters=[])
    recommended = Recommendation(
        **dict(BEST), confidence="medium", expected_ari=0.618, reasons=["Why."], runners_up=[], stability=stability
    )
    lines = printed(structure="weak", recommended=recommended, evidence=EVIDENCE)
    assert "3 clusters by mixture: weak structure, medium confidence" in lines
    assert "The evidence for each number of groups" in lines
    assert f"2 25% {'#' * 10} kmeans" in lines
    assert f"* 3 75% {'#' * 30} mixture" in lines
    assert any("ARI of about 0.62" in line for line in lines)


def test_with_no_structure_the_clusters_are_called_cuts():
    lines = printed(structure="none", reasons=["Why."], evidence=EVIDENCE)
    headline = lines.index("One cloud, cut into 3 clusters by mixture")
    assert "cuts through one cloud" in lines[headline + 1]
    assert lines[headline + 2] == "Why."
    assert "How well each number of groups cuts the cloud" in lines


@pytest.mark.parametrize(("spec", "shows_all"), [({}, True), ({"algorithms": [{"name": "mixture"}]}, False)])
def test_a_default_sweeps_candidates_are_all_listed(spec, shows_all):
    lines = printed(spec, structure="none")
    assert "* mixture 3 0.500" in lines
    assert ("hierarchical 7 0.250" in lines) == shows_all


def test_of_a_long_range_the_best_k_and_the_most_supported_are_shown():
    evidence = [Evidence(k=k, support=k / 1274, algorithm="ward") for k in range(2, 51)]
    lines = printed(structure="none", evidence=evidence)
    ks = [int(line.lstrip("* ").split()[0]) for line in lines if line.endswith("ward")]
    assert ks == [3, *range(32, 51)]


def test_a_sweep_with_no_candidate_says_why():
    skipped = [Skipped(algorithm="hdbscan", variant="hdbscan", k=k, reason="Nothing is dense.") for k in (2, 3)]
    lines = printed(structure="none", best=None, candidates=[], skipped=skipped)
    assert lines[1:] == ["No clustering was found.", "Nothing is dense."]


def test_weighted_sizes_stand_beside_the_rows():
    clusters = [{"cluster": 0, "name": "high x", "size": 7, "weighted_size": 1500.0, "descriptors": []}]
    lines = printed(
        clusters={"clusters": clusters, "outliers": 2, "weighted_sizes": [1500.0], "weighted_outliers": 500.0}
    )
    assert "0 7 1,500 (75%) high x" in lines
    assert "-1 2 500 (25%) outliers" in lines
