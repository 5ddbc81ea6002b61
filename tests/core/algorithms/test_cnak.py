from rowkin.jobs.generate import big_blobs
from tests.support import cluster, values


def test_cnak_finds_k():
    frame = next(big_blobs(1000, 5)).to_pandas()
    assert values(cluster(frame, "cnak", truth="truth", indices=["ari"])) == {"ari": 1}
