import contextlib
import os
import subprocess

import pytest
from kombu.exceptions import OperationalError

from rowkin_store.settings import Settings
from rowkin_workers.broker import celery_app
from tests.servers import ROWKIN, Process, Stack, certificate, free_port, once_listening, program, until


def test_another_programs_broker_is_not_ours(tmp_path, monkeypatch):
    """Celery connects only on first use, so no server is needed."""
    monkeypatch.setenv("CELERY_BROKER_URL", "redis://127.0.0.1:1/9")
    app = celery_app(Settings(data_dir=tmp_path, broker_url="redis://127.0.0.1:2/0"))
    assert app.connection_for_read().port == 2
    assert app.connection_for_write().port == 2


@pytest.fixture(scope="module")
def secure_redis(tmp_path_factory):
    """The ports and certificates of two servers. The second's certificate is for another host."""
    folder = tmp_path_factory.mktemp("tls")
    servers = []
    with contextlib.ExitStack() as running:
        for name in ("IP:127.0.0.1", "DNS:elsewhere.invalid"):
            public, private = certificate(folder, name)
            port = free_port()
            tls = ["--tls-port", str(port), "--tls-cert-file", public, "--tls-key-file", private]
            options = ["--port", "0", "--bind", "127.0.0.1", "--save", "", "--tls-auth-clients", "no"]
            running.enter_context(Process([program("redis-server"), *tls, *options], folder / "log", cwd=folder))
            once_listening(port)
            servers.append((f"rediss://127.0.0.1:{port}/0", public))
        yield servers


def connect(url):
    with celery_app(Settings(broker_url=url)).connection_for_read() as connection:
        return connection.ensure_connection(max_retries=0).default_channel.client.ping()


def test_a_certificate_is_verified_unless_the_url_says_not_to(secure_redis):
    (url, public), (misnamed_url, misnamed) = secure_redis
    assert connect(f"{url}?ssl_ca_certs={public}")
    assert connect(f"{url}?ssl_cert_reqs=none")
    for refused, cause in (
        (url, "self.signed"),
        (f"{url}?ssl_ca_certs={misnamed}", "verify failed"),
        (f"{misnamed_url}?ssl_ca_certs={misnamed}", "mismatch"),
    ):
        with pytest.raises(OperationalError, match=cause):
            connect(refused)


def test_a_job_runs_over_tls_and_an_untrusted_broker_is_named(tmp_path, postgres, secure_redis):
    url, public = secure_redis[0]
    with Stack(tmp_path, postgres, broker_url=url, env={"SSL_CERT_FILE": str(public)}) as stack:
        job = stack.client.run(stack.upload("x\n1\n2\n9\n"), "cluster", algorithm={"name": "kmeans"}, k=2)
        assert job["result"]["candidates"][0]["sizes"] == [2, 1]
        stack.api.stop()
        del stack.env["SSL_CERT_FILE"]
        stack.api.start()
        stack.wait_until_ready()
        stack.client.submit(job["spec"]["dataset_id"])
        until(lambda: "certificate verify failed" in stack.api.log.read_text())


@pytest.mark.parametrize(
    ("url", "cause"), [("sentinel://:secret@127.0.0.1:1", "Sentinel is not supported"), ("127.0.0.1:1", "redis://")]
)
def test_a_broker_that_cannot_work_is_refused_at_once(tmp_path, url, cause):
    env = os.environ | {"ROWKIN_BROKER_URL": url, "ROWKIN_DATA_DIR": str(tmp_path)}
    done = subprocess.run([ROWKIN, "worker"], env=env, capture_output=True, text=True, timeout=60, check=False)
    assert done.stderr.startswith("rowkin: ROWKIN_BROKER_URL: ")
    assert cause in done.stderr
    assert "secret" not in done.stderr
