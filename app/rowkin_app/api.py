"""Puts the service together and serves it."""

import asyncio
import contextlib
import socket
import threading
from collections.abc import AsyncIterator
from importlib.metadata import version
from types import FrameType
from typing import Any

import uvicorn
from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from prometheus_client import CollectorRegistry, Histogram

from rowkin_app import errors
from rowkin_app.gate import Gate, is_loopback
from rowkin_app.models import ModelCache
from rowkin_app.routes import catalogue, clusterings, datasets, jobs, operations, web
from rowkin_app.service import Service
from rowkin_app.watch import Watcher
from rowkin_store import schema
from rowkin_store.problems import Problem
from rowkin_store.reading.isolated import Readers
from rowkin_store.store import Store
from rowkin_workers.embedded import EmbeddedRunner
from rowkin_workers.reaper import run_reaper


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
    app.openapi()["components"]["schemas"]["Problem"] = Problem.model_json_schema()
    return app


def create_app(store: Store, is_public: bool = False, warm: bool = True) -> FastAPI:
    stopping, readers, runner = threading.Event(), Readers(), None
    if store.database.is_sqlite:
        schema.migrate(store.database)
    if store.settings.broker_url:
        from rowkin_workers.broker import celery_app, celery_dispatcher

        dispatcher = celery_dispatcher(store, celery_app(store.settings))
    else:
        runner = EmbeddedRunner(store, stopping, warm)
        dispatcher = runner.dispatcher

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        (reaper := threading.Thread(target=run_reaper, args=(store, dispatcher, stopping), daemon=True)).start()
        if runner:
            runner.start()
        if warm:
            readers.warm()
        yield
        stopping.set()
        if runner:
            await asyncio.to_thread(runner.join)
        await asyncio.to_thread(reaper.join)
        readers.close()
        store.database.engine.dispose()

    app, metrics = routes(lifespan=lifespan), CollectorRegistry()
    durations = Histogram("rowkin_request_seconds", "Time to answer.", ["route", "status"], registry=metrics)
    app.state.service = Service(
        store, dispatcher, Watcher(store.database, stopping), ModelCache(store.blobs), readers, metrics, stopping
    )
    app.add_middleware(Gate, store=store, is_public=is_public, durations=durations)
    return app


class Server(uvicorn.Server):
    def __init__(self, store: Store, host: str, port: int, warm: bool = True) -> None:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.socket = socket.create_server((host, port), family=family, backlog=2048)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.socket.getsockname()[1]}"
        self._app = create_app(store, not is_loopback(host), warm)
        super().__init__(
            uvicorn.Config(
                self._app, log_config=None, access_log=False, timeout_graceful_shutdown=10, timeout_keep_alive=75
            )
        )

    def serve_forever(self) -> None:
        with self.socket:
            self.run([self.socket])

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Open streams and long polls end first, or they would hold up the shutdown."""
        self._app.state.service.stopping.set()
        super().handle_exit(sig, frame)
