"""Runs jobs inside the API's process, with queues in memory in place of a broker."""

import threading
from collections import deque

from rowkin_store.store import Store
from rowkin_store.tasks import QueuedTask
from rowkin_workers.compute import ComputeProcess
from rowkin_workers.dispatch import Dispatcher
from rowkin_workers.supervisor import Supervisor


class EmbeddedRunner:
    """A thread and a compute process for each slot.

    One more slot, the express one, takes only short jobs, and only while every other is busy with a long one.
    """

    def __init__(self, store: Store, warm: bool) -> None:
        """The compute processes start at once, since they take longer to load than the API does.

        The express slot's waits for its first task. `warm` is passed to `ComputeProcess`.
        """
        self.stopping = threading.Event()
        self.dispatcher = Dispatcher(store, self._publish)
        self._store = store
        self._waiting: deque[QueuedTask] = deque()
        self._on_long_tasks: set[ComputeProcess] = set()
        """Of the ordinary slots."""
        self._changed = threading.Condition()
        self._threads = []
        for _ in range(store.settings.slots):
            compute = ComputeProcess(store.settings, warm)
            compute.start()
            self._threads.append(self._slot_thread(compute, is_express=False))
        self._threads.append(self._slot_thread(ComputeProcess(store.settings, warm), is_express=True))

    def start(self) -> None:
        """Begin to run tasks, with those that an earlier process left queued."""
        for thread in self._threads:
            thread.start()
        self.dispatcher.dispatch(resend=True)

    def join(self) -> None:
        """Wait until every slot has released its task and ended. Set `stopping` first."""
        with self._changed:
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def _publish(self, task: QueuedTask) -> None:
        with self._changed:
            if task not in self._waiting:
                self._waiting.append(task)
            self._changed.notify_all()

    def _slot_thread(self, compute: ComputeProcess, is_express: bool) -> threading.Thread:
        return threading.Thread(target=self._run_slot, args=(compute, is_express), daemon=True)

    def _run_slot(self, compute: ComputeProcess, is_express: bool) -> None:
        def on_long_task() -> None:
            if not is_express:
                with self._changed:
                    self._on_long_tasks.add(compute)
                    self._changed.notify_all()

        supervisor = Supervisor(self._store, self.dispatcher, compute, self.stopping, is_express, on_long_task)
        while task := self._take_task(is_express):
            supervisor.run(task.id)
            with self._changed:
                self._on_long_tasks.discard(compute)
        compute.kill()

    def _take_task(self, is_express: bool) -> QueuedTask | None:
        """Wait for a task that the slot may run. Returns None once the runner is stopping."""
        with self._changed:
            while not self.stopping.is_set():
                task = self._first_task_for(is_express)
                if task:
                    self._waiting.remove(task)
                    return task
                self._changed.wait()
        return None

    def _first_task_for(self, is_express: bool) -> QueuedTask | None:
        if not is_express:
            return next(iter(self._waiting), None)
        if len(self._on_long_tasks) < self._store.settings.slots:
            return None
        return next((task for task in self._waiting if task.queue == "short"), None)
