"""The service as the image starts it, under a user who has no account and owns no file. No Docker engine is needed."""

import os
import re
import tempfile
from pathlib import Path

from rowkin_app.client import Client
from tests.servers import ROWKIN, Process, free_port, once_listening, program
from tests.support import ROOT

USER = 54321


def as_stranger():
    """Only root can become another user. That user may read all files, as in the image, where nothing is private."""
    if os.geteuid() != 0:
        return []
    identity = [f"--reuid={USER}", f"--regid={USER}", "--clear-groups"]
    return [program("setpriv"), *identity, "--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]


def test_any_user_gets_a_clustering_and_its_report_with_the_kernels_that_another_compiled(tmp_path, embedded, blobs):
    spec = {"kind": "cluster", "algorithm": {"name": "kprototypes"}, "k": 3}
    expected = embedded.client.run(embedded.upload(blobs), **spec)  # This also fills the cache.
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="rowkin-volume-") as volume:
        Path(volume).chmod(0o1777)
        in_volume = re.findall(r"(\w+)=/data\b", (ROOT / "Dockerfile").read_text())
        inherited = {name: os.environ[name] for name in ("PATH", "PYTHONPATH", "NUMBA_CACHE_DIR") if name in os.environ}
        env = inherited | dict.fromkeys(in_volume, volume)
        command = [*as_stranger(), ROWKIN, "serve", "--port", str(port)]
        with Process(command, tmp_path / "log", cwd=volume, env=env), Client(f"http://127.0.0.1:{port}") as client:
            once_listening(port)
            job = client.run(client.upload(blobs), **spec)
            assert client.labels(job) == embedded.client.labels(expected)
            assert "data:image/" in client.call("GET", f"/v1/jobs/{job['id']}/report").text
            assert not any("compiling" in data.get("stage", "") for _, data in client.events(job))
    assert not re.search(r"WARNING|ERROR|Traceback", (tmp_path / "log").read_text())
