from rowkin.jobs.choices import choices_among
from rowkin.pipeline import run
from rowkin.specs.jobs import Sweep
from tests.support import built_candidate, separate_blobs


def test_an_index_picks_across_algorithms_unless_it_needs_a_curve_or_a_likelihood():
    candidates = [
        built_candidate("mixture", 3, silhouette=0.5, davies_bouldin=0.9, sse=30, bic=10, dunn=None),
        built_candidate("kmeans", 2, silhouette=0.6, davies_bouldin=None, sse=50, bic=None, dunn=None),
        built_candidate("hierarchical", 7, silhouette=0.6, davies_bouldin=0.8, sse=9, bic=None, dunn=None),
    ]
    picks = [(choice.index, choice.algorithm, choice.k) for choice in choices_among(candidates)]
    assert picks == [("silhouette", "kmeans", 2), ("davies_bouldin", "hierarchical", 7)]


def test_a_default_sweep_has_one_choice_for_each_index():
    result = run(separate_blobs()[0], Sweep(k={"max": 5}, indices=["silhouette", "sse"])).result
    best = max(result.candidates, key=lambda candidate: candidate.scores["silhouette"].value)
    assert [(choice.index, choice.clustering_id) for choice in result.choices] == [("silhouette", best.clustering_id)]
