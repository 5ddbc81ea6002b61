"""Celery on Redis. A message is a task's id; results, retries, time limits and cancellation are the database's."""

import logging
import ssl
from concurrent.futures import ThreadPoolExecutor

from celery import Celery

from rowkin_store.settings import Settings
from rowkin_store.store import Store
from rowkin_store.tasks import QueuedTask
from rowkin_workers.dispatch import Dispatcher

log = logging.getLogger(__name__)

TASK = "rowkin.run"
SOCKET_SECONDS = 2


def broker_queue(queue: str) -> str:
    """The broker's name for the queue `short` or `long`."""
    return f"rowkin.{queue}"


def celery_app(settings: Settings) -> Celery:
    """A Celery app for `broker_url`, with no task registered and no connection open yet."""
    uses_tls = str(settings.broker_url).startswith("rediss://")
    app = Celery("rowkin", set_as_current=False)
    app.conf.update(
        # The plain `broker_url` would give way to $CELERY_BROKER_URL.
        broker_read_url=settings.broker_url,
        broker_write_url=settings.broker_url,
        # Left alone, Celery accepts any certificate. Any `ssl_` option in the URL takes the place of this.
        broker_use_ssl={"ssl_cert_reqs": ssl.CERT_REQUIRED} if uses_tls else None,
        task_acks_late=True,
        task_ignore_result=True,
        task_publish_retry=False,
        # The solo pool fetches nothing while it works. A prefetch limit would add only a fault: a message whose
        # acknowledgement meets a restarting Redis counts against the limit for good, and the worker stalls.
        worker_prefetch_multiplier=0,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={"socket_timeout": SOCKET_SECONDS, "socket_connect_timeout": SOCKET_SECONDS},
    )
    return app


def celery_dispatcher(store: Store, app: Celery) -> Dispatcher:
    """Publishes from a thread of its own, so that a frozen Redis holds up neither a request nor a lease."""
    sender = ThreadPoolExecutor(1, thread_name_prefix="rowkin-publisher")
    unsent: set[QueuedTask] = set()

    def send(task: QueuedTask) -> None:
        try:
            with app.pool.acquire(block=True) as connection:
                connection.ensure_connection(max_retries=0)
                app.send_task(
                    TASK, [task.id], queue=broker_queue(task.queue), connection=connection, ignore_result=True
                )
        except Exception as error:
            log.warning("The broker did not take a task (%s); the reaper will send it again.", error)
        finally:
            unsent.discard(task)

    def publish(task: QueuedTask) -> None:
        if task not in unsent:  # Or repeats would pile up while the broker is away.
            unsent.add(task)
            sender.submit(send, task)

    return Dispatcher(store, publish)
