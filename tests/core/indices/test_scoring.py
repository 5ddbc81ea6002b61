import pytest

from rowkin.indices import centroid
from tests.support import random_table, validate


@pytest.mark.provokes_crash
def test_an_index_that_crashes_is_null_and_the_others_stand(monkeypatch):
    monkeypatch.setattr(centroid, "sse", lambda _: 1 / 0)
    scores = validate(*random_table(0), indices=["sse", "silhouette"]).candidate.scores
    assert scores["sse"].value is None
    assert "the log has the cause" in scores["sse"].reason
    assert scores["silhouette"].value > 0
