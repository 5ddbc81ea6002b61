"""Throwaway servers on loopback: Postgres, PgBouncer, Redis, nginx, and rowkin itself as plain processes."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import ClassVar
from urllib.parse import urlsplit

import httpx
import psutil
import psycopg
import pytest
import redis

from rowkin_app.client import Client
from rowkin_store import schema
from rowkin_store.settings import Settings
from rowkin_store.store import Store

ROWKIN = str(Path(sys.executable).with_name("rowkin"))


def program(name):
    """Skips the test if the program is absent."""
    folders = [
        os.environ["PATH"],
        "/usr/sbin",
        *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)),
    ]
    found = shutil.which(name, path=os.pathsep.join(folders))
    if found is None:
        pytest.skip(f"{name} is not installed")
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def until(condition, seconds=120, errors=()):
    """Returns the first true answer of `condition`, trying again after a false one or any of `errors`."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(*errors):
            answer = condition()
            if answer:
                return answer
        time.sleep(0.03)
    raise AssertionError(f"{condition} did not hold within {seconds} seconds")


def have_ended(processes):
    """Waits for these psutil processes to end. An orphan that nobody has waited for counts as ended."""

    def has_ended(process):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE

    return until(lambda: all(map(has_ended, processes)), 20, errors=[psutil.NoSuchProcess])


def children_running(parent, module):
    """The children of a psutil process that were started as `python -m module`."""
    found = []
    for child in parent.children():
        with contextlib.suppress(psutil.NoSuchProcess):
            if module in child.cmdline():
                found.append(child)
    return found


@contextlib.contextmanager
def empty_store(folder, postgres=None):
    """A migrated store with no service, on SQLite unless `postgres` is given."""
    store = Store.open(Settings(data_dir=folder, database_url=postgres.new_database() if postgres else None))
    try:
        schema.migrate(store.database)
        yield store
    finally:
        store.database.engine.dispose()


def scalars(store, query):
    with store.database.reading() as connection:
        return connection.scalars(query).all()


def logged_crashes(text):
    """The errors that the core logged, among the lines of a service's output."""
    crashes = []
    for line in text.splitlines():
        if '"level": "ERROR", "logger": "rowkin.' in line:
            entry = json.loads(line[line.index("{") :])
            crashes.append(f"{entry['message']} {entry.get('error', '')}\n{entry.get('traceback', '')}")
    return crashes


class Process:
    """A program that can be stopped and started again. Its output is appended to the file `log`."""

    logs: ClassVar = set()
    """The log of every process that has been started, for `tests.plugins.crashes` to read."""

    def __init__(self, command, log, **options):
        self.command = command
        self.log = log
        self.options = options
        Process.logs.add(log)
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self.popen = subprocess.Popen(
                self.command, stdout=log, stderr=log, stdin=subprocess.DEVNULL, **self.options
            )

    def send(self, number):
        self.popen.send_signal(number)

    def stop(self, number=signal.SIGTERM):
        self.send(signal.SIGCONT)
        self.send(number)
        try:
            return self.popen.wait(30)
        finally:
            self.popen.kill()
            self.popen.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def descendants(self):
        return psutil.Process(self.popen.pid).children(recursive=True)

    def compute_processes(self):
        return children_running(psutil.Process(self.popen.pid), "rowkin_workers.child")


class Postgres:
    def __init__(self):
        initdb = program("initdb")
        server = program("postgres")
        self.folder = Path(tempfile.mkdtemp(prefix="rowkin-pg-"))
        self.port = free_port()
        self.databases = 0
        options = {"cwd": self.folder}
        if os.geteuid() == 0:  # Postgres refuses to run as root.
            options["user"] = "nobody"
            shutil.chown(self.folder, "nobody")
        subprocess.run(
            [initdb, "-D", "data", "-U", "rowkin", "-A", "trust", "-E", "UTF8", "-N"],
            check=True,
            capture_output=True,
            **options,
        )
        command = [server, "-D", "data", "-p", str(self.port), "-h", "127.0.0.1", "-k", "", "-F"]
        self.process = Process(command, self.folder / "log", **options)

    def new_database(self):
        self.databases += 1
        url = f"postgresql://rowkin@127.0.0.1:{self.port}"
        with until(lambda: psycopg.connect(f"{url}/postgres", autocommit=True), errors=[psycopg.Error]) as connection:
            connection.execute(f"CREATE DATABASE test{self.databases}")
        return f"{url}/test{self.databases}"

    def close(self):
        self.process.stop(signal.SIGQUIT)
        shutil.rmtree(self.folder)


class Redis:
    def __init__(self, folder):
        port = free_port()
        command = [program("redis-server"), "--port", str(port), "--bind", "127.0.0.1", "--save", ""]
        self.process = Process(command, folder / "redis.log", cwd=folder)
        self.url = f"redis://127.0.0.1:{port}/0"
        until(lambda: self.run("PING"), errors=[redis.ConnectionError])

    def run(self, *command):
        with redis.Redis.from_url(self.url) as client:
            return client.execute_command(*command)


def certificate(folder, name="IP:127.0.0.1"):
    """Makes a self-signed certificate for `name`, and returns its file and its key's."""
    public, private = folder / f"{name[:2]}.pem", folder / f"{name[:2]}.key"
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", private]
    subject = ["-subj", "/CN=test", "-addext", f"subjectAltName={name}"]
    subprocess.run(
        [program("openssl"), "req", "-x509", *key, *subject, "-out", public], check=True, capture_output=True
    )
    return public, private


def once_listening(port):
    until(lambda: socket.create_connection(("127.0.0.1", port)), errors=[ConnectionError]).close()


@contextlib.contextmanager
def pgbouncer(database_url, mode):
    """Yields the URL of the same database through PgBouncer. In `transaction` mode all share two connections."""
    target = urlsplit(database_url)
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="rowkin-pgbouncer-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={target.port} user=rowkin\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            f"pool_mode = {mode}\ndefault_pool_size = {2 if mode == 'transaction' else 50}\nserver_round_robin = 1\n"
        )
        user = "nobody" if os.geteuid() == 0 else None  # PgBouncer refuses to run as root.
        with Process([program("pgbouncer"), "pgbouncer.ini"], folder / "log", cwd=folder, user=user):
            once_listening(port)
            yield f"postgresql://rowkin@127.0.0.1:{port}{target.path}"


@contextlib.contextmanager
def nginx(server, port):
    """Runs nginx with this `server` block, which listens on `port`. All else is as nginx has it by default."""
    with tempfile.TemporaryDirectory(prefix="rowkin-nginx-") as name:
        folder = Path(name)
        folder.chmod(0o755)  # Under root, its workers are another user.
        kinds = ("client_body", "proxy", "fastcgi", "scgi", "uwsgi")
        paths = "".join(f"{kind}_temp_path {folder / kind};" for kind in kinds)
        user = "user www-data;" if os.geteuid() == 0 else ""
        (folder / "nginx.conf").write_text(
            f"{user} daemon off; pid {folder}/pid; events {{}} http {{ access_log off; {paths}\n{server}\n}}"
        )
        with Process([program("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"], folder / "log"):
            once_listening(port)
            yield


class Stack:
    """The API, and with `postgres` also Redis and Celery workers. Keyword arguments are settings."""

    def __init__(self, folder, postgres=None, workers=1, express=False, env=None, **settings):
        self.folder = folder
        self.postgres = postgres
        self.redis = None
        self.workers = []
        self.settings = {"data_dir": folder / "data", **settings}
        if postgres:
            self.redis = Redis(folder)
            self.settings = {"database_url": postgres.new_database(), "broker_url": self.redis.url} | self.settings
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("ROWKIN_")}
        configured = {f"ROWKIN_{name.upper()}": str(value) for name, value in self.settings.items()}
        self.env = inherited | configured | (env or {})
        if postgres:
            self.command("migrate")
            for _ in range(workers):
                self.add_worker(express)
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.api = Process([ROWKIN, "serve", "--port", str(port)], folder / "api.log", env=self.env)
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        self.client = Client(self.url)
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            self.wait_until_ready()
            on_failure.pop_all()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()
        self.client.close()
        for process in (self.api, *self.workers):
            process.stop()
        if self.redis:
            self.redis.process.stop()

    def add_worker(self, express=False, **env):
        command = [ROWKIN, "worker", "--express" if express else "--no-express"]
        self.workers.append(Process(command, self.folder / f"worker{len(self.workers)}.log", env=self.env | env))

    @property
    def runner(self):
        """The process that supervises jobs."""
        return self.workers[0] if self.workers else self.api

    def wait_until_ready(self):
        until(lambda: self.http.get("/readyz").is_success, errors=[httpx.TransportError])

    def command(self, *arguments):
        done = subprocess.run([ROWKIN, *arguments], env=self.env, check=True, capture_output=True, text=True)
        return done.stdout.strip()

    @contextlib.contextmanager
    def store(self):
        store = Store.open(Settings(**self.settings))
        try:
            yield store
        finally:
            store.database.engine.dispose()

    def upload(self, table, **options):
        """From text, bytes or a data frame."""
        content = table if isinstance(table, str | bytes) else table.to_csv(index=False)
        return self.client.call("POST", "/v1/datasets", content=content, params=options).json()

    def job(self, job):
        return self.http.get(f"/v1/jobs/{job['id']}").json()
