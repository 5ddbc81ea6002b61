from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from rowkin_app.client import Refused


def test_durations_mean_the_same_in_any_unit_and_by_any_route(embedded):
    client = embedded.client
    waits = pd.DataFrame({"wait": np.repeat([60, 3600], [12, 8]).astype("timedelta64[s]")})
    fit = client.run(client.upload(waits), "cluster", algorithm={"name": "kmeans"}, k=2, indices=[])
    finer = waits.astype("timedelta64[us]")
    job = client.run(client.upload(finer), "assign", clustering_id=fit["result"]["candidates"][0]["clustering_id"])
    assert job["result"]["candidates"][0]["sizes"] == [12, 8]
    assert [one["cluster"] for one in client.assign(fit, finer)] == [0] * 12 + [1] * 8
    cells = [timedelta(minutes=1), np.timedelta64(3600 * 10**9, "ns"), pd.Timedelta(hours=1), 60]
    placed = client.assign(fit, [{"wait": cell} for cell in cells])
    assert [(one["cluster"], one["novel"]) for one in placed] == [(0, False), (1, False), (1, False), (0, False)]


def test_durations_do_not_stand_in_for_numbers_whose_unit_is_unknown(embedded):
    client = embedded.client
    microseconds = pd.DataFrame({"wait": np.repeat([60, 3600], [12, 8]) * 10**6})
    plain = client.upload(microseconds)
    timed = client.upload(microseconds.astype("timedelta64[us]"))
    fit = client.run(plain, "cluster", algorithm={"name": "kmeans"}, k=2, indices=[])
    with pytest.raises(Refused, match="numbers of an unknown unit"):
        client.run(timed, "assign", clustering_id=fit["result"]["candidates"][0]["clustering_id"])
    with pytest.raises(Refused, match="durations in only some parts"):
        client.call("POST", "/v1/datasets/assembled", json={"parts": [plain["id"], timed["id"]]})
    joined = client.call("POST", "/v1/datasets/assembled", json={"parts": [timed["id"]] * 2}).json()
    assert joined["columns"][0]["duration"]
