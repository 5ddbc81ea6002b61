import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from tests.directions import hours, places, vectors


def test_every_new_kind_is_stored_described_reported_and_assigned(embedded):
    client = embedded.client
    random = np.random.default_rng(0)
    table, truth = hours(random)
    frame = pd.DataFrame(table | places(random)[0] | vectors(random)[0])
    frame["remark"] = [f"<b>remark</b> on row number {row}" for row in range(len(frame))]
    dataset = client.upload(frame)
    assert [column["kind"] for column in dataset["columns"]] == ["cyclic", "location", "location", "vector", "text"]

    job = client.run(dataset, "cluster", algorithm={"name": "kmeans"}, k=3, indices=[])
    assert job["result"]["features"]["left_out"] == {"remark": "It is free text."}
    fit = job["result"]["candidates"][0]["clustering_id"]
    labels = client.labels(fit)["cluster"].to_pylist()
    assert adjusted_rand_score(truth, labels) == 1
    assert [one["cluster"] for one in client.assign(fit, frame[:6])] == labels[:6]

    for cluster in client.call("GET", f"/v1/clusterings/{fit}").json()["clusters"]:
        by_kind = {descriptor["kind"]: descriptor for descriptor in cluster["descriptors"]}
        assert by_kind["cyclic"]["period"] == 24
        assert 300 < by_kind["location"]["radius_km"] < 800
        assert {labels[row] for row in by_kind["vector"]["typical_rows"]} == {cluster["cluster"]}
    report = client.call("GET", f"/v1/jobs/{job['id']}/report").text
    assert "“&lt;b&gt;remark&lt;/b&gt; on row number" in report
    assert "embedding[" not in report

    drift = client.run(dataset, "assign", clustering_id=fit)["result"]["drift"]
    assert {one["column"]: one["psi"] for one in drift["columns"]} == {"hour": 0, "lat/lon": 0, "embedding": 0}
