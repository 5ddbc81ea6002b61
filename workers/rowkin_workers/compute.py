"""The supervisor's handle on its compute process, whose program is `child.py`.

Jobs run in a process of their own so that a lease is renewed while native code is busy, and a cancel can always stop
them.
"""

from rowkin.kernels.parallel import thread_count
from rowkin_store.child_process import ChildProcess
from rowkin_store.settings import Settings
from rowkin_workers.orders import Message, Order


class ComputeProcess:
    """One compute process at a time. After it dies or is killed, `start` or `send` starts another."""

    def __init__(self, settings: Settings, warm: bool) -> None:
        """With `warm`, the process loads or compiles the kernels while it has no order."""
        self._settings = settings
        self._warm = warm
        self._child: ChildProcess[Message] | None = None
        self.is_new = True
        """The process has been sent no order yet."""

    @property
    def memory(self) -> int:
        """Resident bytes, or 0 if no process is running."""
        return self._child.memory if self._child else 0

    def start(self) -> None:
        """Start a process, unless one is running."""
        if self._child and self._child.is_alive:
            return
        self.kill()
        self._child = ChildProcess(
            "rowkin_workers.child",
            Message,
            arguments=["--warm"] if self._warm else [],
            environment=thread_limits(self._settings.slots),
        )
        self._child.send(self._settings)

    def send(self, order: Order) -> None:
        self.start()
        assert self._child
        self._child.send(order)
        self.is_new = False

    def receive(self, timeout: float) -> Message | None:
        """Return the next message about the order sent, or None after `timeout` seconds. Raises `ChildDied`."""
        assert self._child
        return self._child.receive(timeout)

    def kill(self) -> None:
        child = self._child
        self._child = None
        self.is_new = True
        if child:
            child.kill()


def thread_limits(slots: int) -> dict[str, str]:
    """Environment variables that share the cores among the slots, and keep idle library threads from spinning."""
    threads = str(max(1, thread_count() // slots))
    return {
        "ROWKIN_THREADS": threads,
        "OMP_NUM_THREADS": threads,
        "NUMBA_NUM_THREADS": threads,
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_WAIT_POLICY": "PASSIVE",
    }
