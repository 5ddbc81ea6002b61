"""A table, and jobs on it of known length, for scenarios that must act while a job runs."""

from rowkin.jobs.generate import mixed_blobs
from tests.servers import until

TABLE = mixed_blobs(6000, 3, 12, 0, deviation=0.3).to_pandas().round(3).to_csv(index=False)
QUICK = {"kind": "cluster", "algorithm": {"name": "kmeans"}, "k": 3, "indices": []}
SLOW = {**QUICK, "algorithm": {"name": "kmeans", "starts": 600}, "k": 24}
ENDLESS = {"kind": "sweep", "algorithms": [{"name": "kmeans", "starts": 1000}], "k": {"min": 300, "max": 400}}
ONE_AT_A_TIME = {"short_job_seconds": 3600}
"""Settings under which these jobs never count as long, so that a job queued behind one stays queued."""


def once_fitting(stack, job, attempt=1):
    """Returns the job once this attempt at it has begun to fit."""

    def is_fitting():
        now = stack.job(job)
        return now["attempt"] == attempt and now["progress"]["stage"].startswith("fitting")

    until(is_fitting)
    return job
