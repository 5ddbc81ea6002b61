"""Puts the service together and serves it."""

import asyncio
import contextlib
import gc
import socket
import sys
import threading
from collections.abc import AsyncIterator
from functools import cache, partial
from importlib.metadata import version
from types import FrameType
from typing import Any

import uvicorn
from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from prometheus_client import CollectorRegistry, Histogram

from rowkin_app import errors, openapi
from rowkin_app.access import is_loopback
from rowkin_app.gate import Gate
from rowkin_app.helpers.pool import Helpers, InProcess
from rowkin_app.http_protocol import NoUpgradeProtocol
from rowkin_app.path_prefix import PathPrefix
from rowkin_app.routes import catalogue, clusterings, datasets, jobs, operations, web
from rowkin_app.service import Service
from rowkin_app.turns import MemoryAllowance
from rowkin_app.watch import Watcher
from rowkin_store import schema
from rowkin_store.reading.isolated import Readers
from rowkin_store.store import Store
from rowkin_workers.embedded import EmbeddedRunner
from rowkin_workers.reaper import start_housekeeping

SHUTDOWN_SECONDS = 10
"""How long a shutdown waits for open requests, and for each housekeeping thread."""
KEEP_ALIVE_SECONDS = 75
OPEN_FILES = 2**16
SWITCH_SECONDS = 0.0005
"""How long a busy thread may keep Python's lock from another. A small request needs it dozens of times."""


def routes(**options: Any) -> FastAPI:
    """The routes alone, which is all that the OpenAPI schema needs."""
    app = FastAPIOffline(
        title="rowkin",
        summary="Finds the groups in a table, says how far to trust them, and explains them.",
        version=version("rowkin"),
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        responses=errors.DOCUMENTED,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        **options,
    )
    for module in (datasets, jobs, clusterings, catalogue, operations, web):
        app.include_router(module.router)
    errors.install(app)
    app.openapi = cache(partial(openapi.portable, app.openapi))  # type: ignore[method-assign]
    return app


def create_app(store: Store, runner: EmbeddedRunner | None, is_public: bool, warm: bool) -> FastAPI:
    """The whole service. With no `runner`, jobs go to the broker.

    `is_public` says that it listens beyond loopback. `warm` is for a service that will last: it starts a file reader
    before the first upload, and gives heavy reads to helper processes.
    """
    if store.database.is_sqlite:
        schema.migrate(store.database)
    if runner:
        stopping = runner.stopping
        dispatcher = runner.dispatcher
    else:
        from rowkin_workers.broker import celery_app, celery_dispatcher

        stopping = threading.Event()
        dispatcher = celery_dispatcher(store, celery_app(store.settings))
    readers = Readers()
    helpers = Helpers(store) if warm else InProcess(store)
    store.settings.folder()  # Large replies wait there.

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        housekeepers = start_housekeeping(store, dispatcher, stopping)
        if runner:
            runner.start()
        if warm:
            readers.warm()
        yield
        stopping.set()
        if runner:
            await asyncio.to_thread(runner.join)
        for thread in housekeepers:
            await asyncio.to_thread(thread.join, SHUTDOWN_SECONDS)
        readers.close()
        helpers.close()
        store.database.engine.dispose()

    metrics = CollectorRegistry()
    durations = Histogram("rowkin_request_seconds", "Time to answer.", ["route", "status"], registry=metrics)
    app = routes(lifespan=lifespan)
    app.state.service = Service(
        store=store,
        dispatcher=dispatcher,
        watcher=Watcher(store.database, stopping),
        helpers=helpers,
        memory=MemoryAllowance(store.settings.max_open_bytes),
        readers=readers,
        metrics=metrics,
        stopping=stopping,
    )
    app.add_middleware(PathPrefix)
    app.add_middleware(Gate, store=store, is_public=is_public or store.settings.require_key, durations=durations)
    return app


def _allow_many_files() -> None:
    """Each open request takes a file descriptor, and one workspace's streams could use up the usual 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
        if 0 <= soft < wanted:
            with contextlib.suppress(ValueError, OSError):  # The system may have a lower limit of its own.
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


class Server(uvicorn.Server):
    def __init__(self, store: Store, runner: EmbeddedRunner | None, host: str, port: int, warm: bool = True) -> None:
        """Bind the socket at once, so that `url` is known and can be called before serving. Port 0 picks a free one."""
        is_ipv6 = ":" in host
        family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
        self.socket = socket.create_server((host, port), family=family, backlog=2048)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        bound_port = self.socket.getsockname()[1]
        self.url = f"http://[{host}]:{bound_port}" if is_ipv6 else f"http://{host}:{bound_port}"
        self._app = create_app(store, runner, is_public=not is_loopback(host), warm=warm)
        config = uvicorn.Config(
            self._app,
            http=NoUpgradeProtocol,
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
        )
        super().__init__(config)
        gc.freeze()  # A collection that walks all the loaded libraries would stall a request.

    def serve_forever(self) -> None:
        sys.setswitchinterval(SWITCH_SECONDS)
        _allow_many_files()
        with self.socket:
            self.run([self.socket])

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Open streams and long polls end first, or they would hold up the shutdown."""
        self._app.state.service.stopping.set()
        super().handle_exit(sig, frame)
