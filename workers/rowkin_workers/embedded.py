"""Runs jobs inside the API's process, with queues in memory in place of a broker."""

import threading
from collections import deque

from rowkin_store.store import Store
from rowkin_workers.compute import ComputeProcess
from rowkin_workers.dispatch import Dispatcher
from rowkin_workers.supervisor import Supervisor


class EmbeddedRunner:
    """Beside its slots it has one for short jobs, which works only while every other is busy with a long one."""

    def __init__(self, store: Store, warm: bool) -> None:
        """The compute processes start at once, since they take longer to load than the API does."""
        self._store, self.stopping = store, threading.Event()
        self._waiting: deque[tuple[str, str]] = deque()
        self._long_tasks = 0
        self._changed = threading.Condition()
        self.dispatcher = Dispatcher(store, self._publish)
        kinds = [False] * store.settings.slots + [True]
        slots = [(ComputeProcess(store.settings, warm), is_express) for is_express in kinds]
        for compute, _ in slots[:-1]:
            compute.start()
        self._threads = [threading.Thread(target=self._serve, args=slot, daemon=True) for slot in slots]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()
        self.dispatcher.dispatch(resend=True)

    def join(self) -> None:
        """After `stopping` is set."""
        with self._changed:
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def _publish(self, task_id: str, queue: str) -> None:
        with self._changed:
            if (task_id, queue) not in self._waiting:
                self._waiting.append((task_id, queue))
            self._changed.notify_all()

    def _next(self, is_express: bool) -> tuple[str, str] | None:
        if is_express and self._long_tasks < self._store.settings.slots:
            return None
        return next((entry for entry in self._waiting if not is_express or entry[1] == "short"), None)

    def _serve(self, compute: ComputeProcess, is_express: bool) -> None:
        supervisor = Supervisor(self._store, self.dispatcher, compute, self.stopping)
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self.stopping.is_set() or self._next(is_express))
                if self.stopping.is_set() or (entry := self._next(is_express)) is None:
                    break
                self._waiting.remove(entry)
                self._long_tasks += entry[1] == "long"
                self._changed.notify_all()
            supervisor.run(entry[0])
            with self._changed:
                self._long_tasks -= entry[1] == "long"
        compute.kill()
