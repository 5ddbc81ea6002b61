"""The service behind nginx: with the recipe of the docs, and with a bare `proxy_pass`."""

import contextlib
import os
import re
import socket
import ssl
import threading
import time
from dataclasses import dataclass
from urllib.parse import urljoin

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from rowkin_app import client as client_module
from rowkin_app.client import Client, JobFailed
from rowkin_app.proxy_signs import proxy_sign
from tests.browser import browsing
from tests.servers import Stack, certificate, free_port, nginx, until
from tests.service.sample_jobs import ENDLESS, QUICK, TABLE
from tests.support import ROOT

RECIPE = (ROOT / "docs/deployment.md").read_text().partition("## Behind a proxy")[2]


def block(language):
    return re.search(rf"(?s)```{language}\n(.*?)```", RECIPE)[1]


@dataclass
class Site:
    stack: Stack
    url: str
    key: str
    http: httpx.Client
    client: Client


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The recipe, with only its addresses and its certificate replaced."""
    folder = tmp_path_factory.mktemp("site")
    public, private = certificate(folder)
    port = free_port()
    url = f"https://127.0.0.1:{port}/rowkin/"
    with Stack(folder, env=dict(re.findall(r"(\w+)=(\w+) ", block("sh")))) as stack, contextlib.ExitStack() as running:
        assert stack.http.get("/v1/jobs").status_code == 401, "No key has been made yet, and still one is needed."
        key = stack.command("keys", "create", "--workspace", "team")
        server = block("nginx")
        for documented, ours in {
            "listen 443": f"listen 127.0.0.1:{port}",
            "/etc/ssl/example.com.pem": str(public),
            "/etc/ssl/example.com.key": str(private),
            "http://127.0.0.1:8000": stack.url,
        }.items():
            assert documented in server
            server = server.replace(documented, ours)
        running.enter_context(nginx(server, port))
        trust = ssl.create_default_context(cafile=public)
        headers = {"Authorization": f"Bearer {key}"}
        http = httpx.Client(base_url=url, headers=headers, verify=trust, trust_env=False, timeout=120)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("SSL_CERT_FILE", str(public))
            client = Client(url.rstrip("/"), key)
        with http, client:
            yield Site(stack, url, key, http, client)


@contextlib.contextmanager
def bare_proxy(stack, directives=""):
    port = free_port()
    with nginx(f"server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {stack.url}; {directives} }} }}", port):
        yield f"http://127.0.0.1:{port}"


def test_each_location_leads_back_through_the_proxy(site):
    upload = site.http.post("v1/datasets", content="x\n1\n2\n8\n9\n")
    job = site.http.post("v1/jobs", json=QUICK | {"dataset_id": upload.json()["id"]})
    for reply in (upload, job):
        assert site.http.get(urljoin(str(reply.url), reply.headers["Location"])).json()["id"] == reply.json()["id"]
    assert site.http.get("v1/jobs/?page_size=1").headers["Location"] == "/rowkin/v1/jobs?page_size=1"
    assert site.http.get("openapi.json").json()["servers"] == [{"url": "/rowkin"}]
    assert "servers" not in site.stack.http.get("/openapi.json").json()


@pytest.mark.parametrize("prefix", ["//elsewhere.invalid", "rowkin", "/a'<b>", "/.."])
def test_a_prefix_that_is_no_plain_path_is_refused(site, prefix):
    assert site.stack.http.get("/docs", headers={"X-Forwarded-Prefix": prefix}).status_code == 400


def test_no_prefix_leads_around_the_key(site):
    assert site.http.get("v1/jobs", headers={"Authorization": ""}).status_code == 401
    for path, prefix in (("/rowkin/v1/jobs", "/rowkin"), ("/jobs", "/v1"), ("/v1/jobs", "/v1")):
        assert site.stack.http.get(path, headers={"X-Forwarded-Prefix": prefix}).status_code in (401, 404)


def test_a_large_upload_passes_whole_or_in_chunks_and_only_with_a_key(site):
    line = b"%.6f,%.6f\n"
    body = b"x,y\n" + b"".join(line % tuple(row) for row in np.random.default_rng(0).random((200_000, 2)))
    assert len(body) > 3 * 2**20
    for content in (body, iter([body[:99], body[99:]])):
        assert site.http.post("v1/datasets", content=content).json()["rows"] == 200_000
    assert site.http.post("v1/datasets", content=body, headers={"Authorization": ""}).status_code == 401


def test_events_arrive_while_the_job_runs(site):
    job = site.client.submit(site.client.upload({"x": range(6000), "y": np.arange(6000) % 77}), **ENDLESS)
    statuses = []
    for name, data in site.client.events(job):
        if name == "status":
            statuses.append(data["status"])
            if data["status"] == "running":
                site.client.cancel(job)
    assert statuses == ["queued", "running", "cancelled"]


def test_the_page_the_report_and_the_docs_stay_under_the_prefix(site, tmp_path, blobs):
    blobs.to_csv(tmp_path / "shop.csv", index=False)
    with browsing(site.url, ignore_https_errors=True) as page:
        page.goto(site.url)
        page.click("summary")
        page.fill("#key", site.key)
        page.set_input_files("#file", tmp_path / "shop.csv")
        page.click("#start")
        expect(page.locator("#verdict")).to_contain_text("3 groups", timeout=120_000)
        with page.expect_download() as download:
            page.click("#labels")
        assert len(download.value.path().read_text().splitlines()) == 241
        with page.expect_download(timeout=120_000) as download:
            page.click("#save")
        report = download.value.path().read_text()
        assert "The rows fall into 3 groups" in report
        assert set(re.findall(r"(?:href|src)=[\"'](#|data:|[^\"']*)", report)) <= {"#", "data:"}

        page.get_by_role("link", name="API").click()
        page.get_by_text("/healthz").click()
        page.get_by_role("button", name="Try it out").click()
        with page.expect_response(f"{site.url}healthz") as reply:
            page.get_by_role("button", name="Execute").click()
        assert reply.value.json() == {"status": "ok"}


@pytest.mark.parametrize(
    ("directives", "cause"),
    [
        ("proxy_http_version 1.0;", "HTTP/1.0"),
        ("proxy_http_version 1.1; proxy_set_header X-Real-IP $remote_addr;", "forwarding header"),
        ("proxy_http_version 1.1; proxy_set_header X-Forwarded-For $remote_addr;", "forwarding header"),
    ],
)
def test_a_proxy_that_shows_itself_does_not_make_a_keyless_service_public(embedded, directives, cause):
    with bare_proxy(embedded, directives) as url:
        refused = httpx.get(f"{url}/v1/jobs", trust_env=False)
    assert refused.status_code == 401
    assert cause in refused.json()["detail"]
    assert embedded.http.get("/v1/jobs").status_code == 200


def test_a_proxy_that_sends_no_sign_is_known_by_its_account(embedded):
    """Only root can start nginx under its usual account. Under the service's own, it is like any local program."""
    with bare_proxy(embedded, 'proxy_http_version 1.1; proxy_set_header Connection "";') as url:
        assert httpx.get(f"{url}/v1/jobs", trust_env=False).status_code == (401 if os.geteuid() == 0 else 200)


def test_a_caller_that_has_hung_up_is_not_taken_for_local():
    with socket.create_server(("127.0.0.1", 0)) as server:
        caller = socket.create_connection(server.getsockname())
        scope = {"http_version": "1.1", "headers": [], "client": caller.getsockname(), "server": server.getsockname()}
        assert not proxy_sign(scope)
        caller.close()
        assert until(lambda: proxy_sign(scope), seconds=5)


def test_the_clients_patience_starts_when_a_poll_fails(site, monkeypatch):
    monkeypatch.setattr(client_module, "RECONNECT_SECONDS", 0.6)
    job = site.client.submit(site.http.post("v1/datasets", content=TABLE).json(), **ENDLESS)
    with bare_proxy(site.stack, "proxy_read_timeout 1s;") as url, Client(url, site.key) as client:
        threading.Timer(1.8, site.client.cancel, [job]).start()
        with pytest.raises(JobFailed, match="cancelled"):
            client.wait(job)


@pytest.mark.slow
def test_polls_and_streams_outlast_the_default_timeout(tmp_path, postgres):
    """With no worker, the job stays queued and nothing happens for over a minute."""
    with Stack(tmp_path, postgres, workers=0) as stack, bare_proxy(stack) as url:
        job = stack.client.submit(stack.upload(TABLE), **QUICK)
        headers = {"Authorization": f"Bearer {stack.command('keys', 'create', '--workspace', 'default')}"}
        with (
            httpx.Client(base_url=f"{url}/v1/jobs", headers=headers, timeout=120, trust_env=False) as http,
            http.stream("GET", f"{job['id']}/events") as events,
        ):
            assert http.get(job["id"], headers={"Prefer": "wait=60"}).json()["status"] == "queued"
            time.sleep(5)
            http.post(f"{job['id']}/cancel")
            assert b"cancelled" in events.read()
