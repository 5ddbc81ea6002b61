import io
import json

import numpy as np
import pytest

from rowkin.results import Skipped
from rowkin_workers import transit
from tests.support import cluster, read, separate_blobs


def test_the_cores_objects_come_back_equal_and_still_shared():
    frame, _ = separate_blobs(gaps=0.05)
    predictor = cluster(frame, "hierarchical", 3).predictor
    skipped = Skipped(algorithm="rock", variant="rock", k=None, reason="None.")
    sent = [predictor, (predictor.model, skipped), {"count": np.int64(3), "far": np.inf}]
    again, [model, skipped_again], figures = transit.unpack(transit.pack(sent))
    assert model is again.model
    assert (skipped_again, figures) == (skipped, {"count": 3, "far": np.inf})
    assert again.encoder == predictor.encoder
    features = read(frame).whole
    assert model.place(features).labels.tolist() == predictor.model.place(features).labels.tolist()


def test_another_releases_answers_are_not_read(monkeypatch):
    data = transit.pack([1])
    monkeypatch.setattr(transit, "RELEASE", "another")
    with pytest.raises(transit.OtherRelease):
        transit.unpack(data)


@pytest.mark.parametrize(
    ("module", "name"), [("fractions", "Fraction"), ("rowkin.pipeline", "run"), ("rowkin.results", "BaseModel")]
)
def test_only_the_cores_records_are_made(module, name):
    made = {"module": module, "class": name, "fields": {"dict": {}}}
    header = {"release": transit.RELEASE, "value": {"object": 0}, "objects": [made]}
    buffer = io.BytesIO()
    np.savez(buffer, header=np.frombuffer(json.dumps(header).encode(), np.uint8))
    with pytest.raises(TypeError, match="not one of the core's records"):
        transit.unpack(buffer.getvalue())
