"""An S3 server on loopback, and a proxy that makes it distant and unreliable."""

import contextlib
import http.client
import os
import secrets
import shutil
import signal
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import obstore
from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.servers import Process, free_port, once_listening, program, until

BUCKET = "tables"


class S3:
    """SeaweedFS with the bucket `BUCKET`. `env` has all that a client needs, so that it looks nowhere else."""

    def __init__(self, folder):
        ports = {}
        for server in ("master", "volume", "filer", "s3"):
            ports |= {f"{server}.port": free_port(), f"{server}.port.grpc": free_port()}
        self.port = ports["s3.port"]
        keys = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": secrets.token_hex()}
        address = {"AWS_ENDPOINT": f"http://127.0.0.1:{self.port}", "AWS_ALLOW_HTTP": "true", "AWS_REGION": "us-east-1"}
        self.env = address | keys
        command = [
            program("weed"),
            "server",
            "-s3",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            f"-dir={folder}",
            "-master.telemetry=false",
            "-master.peers=none",  # Or it would wait for an election.
            "-master.volumeSizeLimitMB=64",
            "-volume.max=40",
            "-s3.port.iceberg=0",
            *(f"-{name}={port}" for name, port in ports.items()),
        ]
        self.process = Process(command, folder / "log", cwd=folder, env=os.environ | keys)

    def __enter__(self):
        once_listening(self.port)
        config = {name.lower(): value for name, value in self.env.items() if name != "AWS_ALLOW_HTTP"}
        bucket = S3Store(BUCKET, config=config, client_options={"allow_http": True})
        until(lambda: obstore.put(bucket, "first", b"makes the bucket"), errors=[BaseError])
        return self

    def __exit__(self, *_):
        self.process.stop(signal.SIGKILL)


class Detour(ThreadingHTTPServer):
    """Passes requests on to an `S3` after `latency` seconds, and lists them. `env` leads a client here."""

    request_queue_size = 128

    def __init__(self, s3):
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.target_port = s3.port
        self.env = s3.env | {"AWS_ENDPOINT": f"http://127.0.0.1:{self.server_port}"}
        self.latency = 0
        self.requests = []
        """The method and path of each."""
        self.bytes_read = 0
        self.refused = 0
        self._outage = None
        self._down_until = 0
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def fail_from_next(self, method, seconds):
        """Answer 503 to everything for this long, from the next request with this method."""
        self._outage = (method, seconds)

    def recover(self):
        self._down_until = 0

    def is_down(self, method):
        outage = self._outage
        if outage and outage[0] == method:
            self._outage = None
            self._down_until = time.monotonic() + outage[1]
        return time.monotonic() < self._down_until


class _Forwarder(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.upstream = http.client.HTTPConnection("127.0.0.1", self.server.target_port)
        with contextlib.closing(self.upstream), contextlib.suppress(ConnectionError):
            super().handle()

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path))
        time.sleep(self.server.latency)
        if self.server.is_down(self.command):
            self.server.refused += 1
            self.answer(503, b"<Error><Code>SlowDown</Code></Error>")
            return
        self.upstream.request(self.command, self.path, body, dict(self.headers))
        reply = self.upstream.getresponse()
        if reply.chunked:
            self.answer(reply.status, reply.read())
            return
        self.server.bytes_read += reply.length or 0
        self.begin(reply.status, reply.getheaders())
        shutil.copyfileobj(reply, self.wfile, 2**20)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward

    def answer(self, status, body):
        self.begin(status, [("Content-Length", len(body))])
        self.wfile.write(body)

    def begin(self, status, headers):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
