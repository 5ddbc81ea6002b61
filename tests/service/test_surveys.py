import numpy as np
import pandas as pd

ANSWERS = np.array(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"], object)


def survey():
    """Two groups of 30. The first ticks both boxes, and ends with a code and a non-answer."""
    is_first = np.arange(60) < 30
    steps = np.where(is_first, np.arange(60) % 2, 2 + np.arange(60) % 3)
    frame = pd.DataFrame({"car": np.where(is_first, 1, np.nan), "bike": np.where(is_first, "Bike", None)})
    frame["score"] = steps + 1
    frame["view"] = ANSWERS[steps]
    frame["ends"] = np.array(["1 - Poor", "2", "3", "4", "5 - Excellent"])[steps]
    frame.loc[28:29, ["score", "view"]] = [99, "Don't know"]
    return frame


def fitted(client, dataset):
    job = client.run(dataset, "cluster", algorithm={"name": "kprototypes"}, k=2, indices=[])
    return job["result"]["candidates"][0]["clustering_id"]


def assigned(client, clustering, dataset):
    return client.run(dataset, "assign", clustering_id=clustering)["result"]["candidates"][0]["clustering_id"]


def test_a_few_rows_are_read_as_the_fit_was_by_any_route(embedded):
    client = embedded.client
    frame = survey()
    fit = fitted(client, embedded.upload(frame))
    labels = client.labels(fit).to_pandas()
    assert labels.groupby(np.arange(60) < 30)["cluster"].unique().map(len).tolist() == [1, 1]
    # Alone, these rows show no tick box, no code and no scale.
    for rows in (slice(28, 30), slice(30, 32)):
        expected = client.assign(fit, frame[rows])
        assert [one["cluster"] for one in expected] == labels["cluster"][rows].tolist()
        assert not any(one["novel"] for one in expected)
        placed = assigned(client, fit, embedded.upload(frame[rows]))
        distances = client.labels(placed)["distance"].to_pylist()
        assert np.allclose(distances, [one["distance"] for one in expected])
        assert client.assign(placed, frame[rows]) == expected


def test_a_fit_that_took_answers_for_categories_still_sees_them(embedded):
    """As one does that release 0.1.0 made."""
    client = embedded.client
    frame = survey()[["view", "score"]]
    fit = fitted(client, embedded.upload(frame, text="view", keep="99"))
    placed = assigned(client, fit, embedded.upload(frame))
    assert client.labels(placed)["cluster"].equals(client.labels(fit)["cluster"])
    assert np.allclose(client.labels(placed)["distance"], [one["distance"] for one in client.assign(fit, frame)])


def test_joined_parts_are_read_as_the_whole_file(embedded):
    frame = survey()
    parts = [embedded.upload(frame[rows])["id"] for rows in (slice(28), slice(28, 30), slice(30, 32), slice(32, 60))]
    joined = embedded.client.call("POST", "/v1/datasets/assembled", json={"parts": parts}).json()
    assert joined["columns"] == embedded.upload(frame)["columns"]
