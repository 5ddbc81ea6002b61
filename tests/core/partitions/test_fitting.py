"""A k that cannot be fitted is skipped, and the job stands."""

import pytest

from rowkin.algorithms import kmeans
from rowkin.errors import InvalidInput
from rowkin.pipeline import run
from rowkin.specs.jobs import Sweep
from tests.support import cluster, random_table


def test_a_sweep_skips_k_above_the_distinct_rows_and_one_clustering_is_refused():
    data = {"c": list("aabb"), "d": list("xxyy")}
    result = run(data, Sweep(algorithms=[{"name": "kmodes"}], k={"min": 2, "max": 3})).result
    assert [candidate.k for candidate in result.candidates] == [2]
    assert (result.skipped[0].k, result.skipped[0].reason) == (3, "The table has only 2 distinct rows.")
    with pytest.raises(InvalidInput, match="2 distinct rows"):
        cluster(data, "kmodes", 3)


@pytest.mark.provokes_crash
def test_one_failing_k_is_skipped_and_the_job_stands(monkeypatch):
    fit = kmeans.fit
    monkeypatch.setattr(kmeans, "fit", lambda spec, context, ks: 1 / 0 if 3 in ks else fit(spec, context, ks))
    result = run(random_table(0)[0], Sweep(algorithms=[{"name": "kmeans"}], k={"max": 4})).result
    assert ([c.k for c in result.candidates], [s.k for s in result.skipped]) == ([2, 4], [3])
