"""The generators of tables with planted clusters."""

import hashlib

import numpy as np
import pandas as pd
import pytest

from rowkin.jobs.generate import big_blobs, catbird, catbird_sizes


def test_big_blobs_sit_on_distinct_corners():
    frame = pd.concat(batch.to_pandas() for batch in big_blobs(4000, 4, columns=2))
    assert sorted(frame.groupby("truth").mean().round(2).to_numpy().tolist()) == [
        [a, b] for a in (0.25, 0.75) for b in (0.25, 0.75)
    ]
    assert frame.groupby("truth").std().to_numpy() == pytest.approx(0.05, abs=0.005)


def test_catbird_is_the_authors_generator():
    table = catbird(catbird_sizes(3, balanced=True), 30, 20, lam=0.9, eps=0.1, seed=158)
    cells = table.drop_columns("truth").to_pandas().to_numpy(np.uint8)
    digest = hashlib.sha256(cells.tobytes()).hexdigest()
    assert digest == "05deb5b4b79570aa424daf594aeaf55c7ff63b37e8090ee86465357360ed5b24"
