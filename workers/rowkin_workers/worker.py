"""The Celery worker: one small process for each slot. It only supervises, so it never loads the numeric libraries."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import threading
from typing import IO

from celery import signals

from rowkin_store import logs
from rowkin_store.child_process import take_stdin
from rowkin_store.memory import within_memory
from rowkin_store.settings import Settings
from rowkin_store.store import Store
from rowkin_workers.broker import TASK, broker_queue, celery_app, celery_dispatcher
from rowkin_workers.compute import ComputeProcess
from rowkin_workers.supervisor import Supervisor

ALL_QUEUES = ["short", "long"]
EXPRESS_QUEUES = ["short"]


def run_worker(settings: Settings, express: bool) -> None:
    """Run tasks until told to stop. `express` adds a slot for short jobs alone, so that they pass the long ones.

    This process is the first slot, and each other one is a child that runs this module.
    """
    with contextlib.ExitStack() as other_slots:
        for _ in range(settings.slots - 1):
            other_slots.enter_context(_start_slot(ALL_QUEUES))
        if express:
            other_slots.enter_context(_start_slot(EXPRESS_QUEUES))
        _run_slot(settings, ALL_QUEUES)


def _start_slot(queues: list[str]) -> subprocess.Popen[bytes]:
    """Not a `ChildProcess`, which is killed outright. A slot must stop in good order, to release its task."""
    return subprocess.Popen([sys.executable, "-P", "-m", __name__, *queues], stdin=subprocess.PIPE)


def _run_slot(settings: Settings, queues: list[str]) -> None:
    store = Store.open(settings)
    app = celery_app(settings)
    stopping = threading.Event()
    compute = ComputeProcess(settings, warm=True)
    supervisor = Supervisor(
        store, celery_dispatcher(store, app), compute, stopping, is_express=queues == EXPRESS_QUEUES
    )

    def run(task_id: str) -> None:
        supervisor.run(task_id)

    app.task(run, name=TASK)
    signals.worker_shutting_down.connect(lambda **_: stopping.set(), weak=False)
    signals.setup_logging.connect(lambda **_: logs.configure(settings.log_level), weak=False)
    compute.start()
    try:
        worker = app.Worker(
            hostname=f"{os.getpid()}@{socket.gethostname()}",
            queues=[broker_queue(queue) for queue in queues],
            pool_cls="solo",
            quiet=True,
            without_mingle=True,
            without_gossip=True,
            without_heartbeat=True,
        )
        worker.start()
    finally:
        compute.kill()


def _stop_with_first_slot(pipe: IO[bytes]) -> None:
    """The pipe from the first slot closes when that process ends, even if it is killed."""
    pipe.read()
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_with_first_slot, args=(take_stdin(),), daemon=True).start()
    _run_slot(within_memory(Settings(), runs_jobs=True), queues=sys.argv[1:])
