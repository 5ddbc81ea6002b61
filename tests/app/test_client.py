import json
import socket

import numpy as np
import pandas as pd
import pytest

from rowkin_app.client import Client, Unavailable, _as_records, _assign_bodies, _server_sent_events


def test_a_service_that_does_not_answer_is_unavailable():
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        _, port = not_listening.getsockname()
        with Client(f"http://127.0.0.1:{port}") as client, pytest.raises(Unavailable):
            client.submit("ds_none")


def test_pings_and_an_event_that_is_cut_short_are_not_events():
    lines = [": ping", "", "event: progress", 'data: {"stage": "a: b"}', "id: 1", "", "event: status", "data: {"]
    [event] = _server_sent_events(lines)
    assert (event["id"], event["event"], event["data"]) == ("1", "progress", '{"stage": "a: b"}')


def test_rows_with_vectors_are_sent_whole_in_requests_of_a_bounded_size(monkeypatch):
    monkeypatch.setattr("rowkin_app.client.ASSIGN_BYTES", 100_000)
    vectors = np.random.default_rng(0).random((12, 1100), np.float32)
    bodies = list(_assign_bodies([{"v": vector} for vector in vectors]))
    assert max(map(len, bodies)) <= 100_000
    assert [row["v"] for body in bodies for row in json.loads(body)["rows"]] == vectors.tolist()


def test_a_table_is_assigned_with_the_columns_that_its_upload_has():
    frame = pd.DataFrame({"v": [np.array([0.5, 2])], "s": [{"a": 1, "b": {"c": "u"}}], "deep": [[[1]]]})
    assert _as_records(frame) == [{"v": [0.5, 2], "s.a": 1, "s.b.c": "u"}]
