"""What the service says of another table than the fitted one: its weights and its row numbers."""

import numpy as np
import pandas as pd
import pytest

TREE = {"kind": "cluster", "algorithm": {"name": "hierarchical"}, "k": 2, "indices": []}


def id_of(job):
    return job["result"]["candidates"][0]["clustering_id"]


def test_weighted_sizes_and_row_numbers_are_those_of_the_clusterings_own_table(embedded):
    client = embedded.client
    table = pd.DataFrame({"x": np.repeat([0, 50], [40, 20]) + np.arange(60) / 7, "w": np.repeat([0.5, 4], [40, 20])})
    fit = client.run(embedded.upload(table), **TREE, features={"row_weights": "w"})
    later = table[::-6].reset_index(drop=True)
    job = client.run(embedded.upload(later), "assign", clustering_id=id_of(fit))
    for made, weights in ((fit, [20, 80]), (job, [3, 16])):
        clustering = client.clustering(made)
        assert [one["weighted_size"] for one in clustering["clusters"]] == pytest.approx(weights)
        assert clustering["weighted_sizes"] == made["result"]["candidates"][0]["weighted_sizes"]
    path = f"/v1/clusterings/{id_of(job)}"
    for cluster in embedded.http.get(f"{path}/explanation").json()["clusters"]:
        for typical in cluster["typical_rows"]:
            assert typical["values"]["x"] == pytest.approx(later["x"][typical["row"]])
    assert sorted(embedded.http.get(f"{path}/hierarchy").json()["rows"]) == list(range(10))


def test_the_report_shows_weights_and_what_a_refit_added_and_retired(embedded):
    table = pd.DataFrame({"x": np.repeat([0, 10, 100], [10, 10, 20]), "w": np.repeat([1, 1, 3], [10, 10, 20])})
    dataset = embedded.upload(table)
    fit = embedded.client.run(dataset, **TREE, features={"row_weights": "w"})
    refit = embedded.client.run(dataset, **TREE | {"k": 3}, features={"row_weights": "w"}, align_to=id_of(fit))
    page = embedded.http.get(f"/v1/jobs/{refit['id']}/report").text
    assert "20 rows, 50% · weight 60, 75%" in page
    assert "1 of the 3 groups keep" in page
    assert "<b>Retired:</b>" in page
