"""A Python client of the HTTP API. Replies are the API's JSON, as dictionaries."""

import io
import json
import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

import httpx

if TYPE_CHECKING:
    import pyarrow as pa

Json = dict[str, Any]
FINAL = ("succeeded", "failed", "cancelled")
RECONNECT_SECONDS = 60


class RowkinError(Exception):
    """`problem` is the service's RFC 9457 object, where it sent one."""

    def __init__(self, detail: str, problem: Json | None = None) -> None:
        super().__init__(detail)
        self.problem = problem or {}


class Refused(RowkinError):
    """The file or the request is invalid, or over a limit."""


class Unauthorized(RowkinError):
    """The key is missing, wrong or revoked."""


class NotFound(RowkinError):
    """No such id in this workspace."""


class Unavailable(RowkinError):
    """The service cannot be reached, or cannot serve now."""


class JobFailed(RowkinError):
    """The job failed or was cancelled."""


class Client:
    def __init__(self, url: str = "http://127.0.0.1:8000", key: str | None = None) -> None:
        """The key defaults to the environment's `ROWKIN_KEY`."""
        key = key or os.environ.get("ROWKIN_KEY")
        self._http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(3600, connect=10),
            trust_env=httpx.URL(url).host not in ("127.0.0.1", "localhost", "::1"),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def upload(self, table: Any, **options: Any) -> Json:
        """Upload a file by its path, or a pandas, Polars or Arrow table. Options are the route's query parameters."""
        if isinstance(table, str | os.PathLike):
            with Path(table).open("rb") as file:
                return self.call(
                    "POST", "/v1/datasets", content=file, params={"name": Path(table).stem} | options
                ).json()
        import pyarrow.parquet as pq

        from rowkin.features.source import as_table

        pq.write_table(as_table(table), buffer := io.BytesIO())
        return self.call("POST", "/v1/datasets", content=buffer.getvalue(), params=options).json()

    def submit(self, dataset: Json | str | None, kind: str = "sweep", **spec: Any) -> Json:
        """Returns the queued job at once."""
        body = {"kind": kind, **({"dataset_id": _id(dataset)} if dataset else {}), **spec}
        return self.call("POST", "/v1/jobs", json=body, headers={"Idempotency-Key": str(uuid.uuid4())}).json()

    def run(self, dataset: Json | str | None, kind: str = "sweep", progress: bool = False, **spec: Any) -> Json:
        """Submit a job and return it once it has succeeded."""
        return self.wait(self.submit(dataset, kind, **spec), progress)

    def wait(self, job: Json | str, progress: bool = False) -> Json:
        """Return the job once it has succeeded, with a progress bar if asked. Raises `JobFailed` otherwise."""
        if progress:
            from rowkin_app.terminal import show_progress

            show_progress(self.events(job))
        read = partial(self.call, "GET", f"/v1/jobs/{_id(job)}", headers={"Prefer": "wait=60"})
        while (latest := _patiently(read).json())["status"] not in FINAL:
            pass
        if latest["status"] != "succeeded":
            raise JobFailed(latest["error"]["detail"] if latest["error"] else "The job was cancelled.", latest["error"])
        return latest

    def events(self, job: Json | str) -> Iterator[tuple[str, Json]]:
        """Each event's name and data until the job ends. A broken stream is resumed where it stopped."""
        path, seen = f"/v1/jobs/{_id(job)}/events", {"id": "0"}
        while True:
            reply = _patiently(partial(self.call, "GET", path, stream=True, headers={"Last-Event-ID": seen["id"]}))
            try:
                fields: dict[str, str] = {}
                for line in reply.iter_lines():
                    name, _, value = line.partition(":")
                    fields[name] = value.removeprefix(" ")
                    if not line and "data" in fields:
                        seen, fields, data = fields, {}, json.loads(fields["data"])
                        yield seen["event"], data
                        if seen["event"] == "status" and data["status"] in FINAL:
                            return
            except httpx.TransportError:
                pass
            finally:
                reply.close()
            time.sleep(0.2)

    def cancel(self, job: Json | str) -> Json:
        return self.call("POST", f"/v1/jobs/{_id(job)}/cancel").json()

    def clustering(self, clustering: Json | str) -> Json:
        """Give its id, a candidate, or a job with a recommendation or a single candidate."""
        return self.call("GET", _path(clustering)).json()

    def rename(self, clustering: Json | str, cluster: int, name: str) -> Json:
        return self.call("PATCH", f"{_path(clustering)}/clusters/{cluster}", json={"name": name}).json()

    def labels(self, clustering: Json | str, columns: Iterable[str] = (), names: bool = False) -> "pa.Table":
        import pyarrow.parquet as pq

        options = {"format": "parquet", "columns": list(columns), "names": names}
        return pq.read_table(io.BytesIO(self.call("GET", f"{_path(clustering)}/labels", params=options).content))

    def assign(self, clustering: Json | str, rows: Any) -> list[Json]:
        """Place a list of dictionaries or a table. For very many rows, upload them and run an `assign` job."""
        if not isinstance(rows, list):
            from rowkin.features.source import as_table

            rows = as_table(rows).to_pylist()
        path, headers = f"{_path(clustering)}/assign", {"Content-Type": "application/json"}
        bodies = (json.dumps({"rows": rows[start : start + 1000]}, default=str) for start in range(0, len(rows), 1000))
        return [
            one
            for body in bodies
            for one in self.call("POST", path, content=body, headers=headers).json()["assignments"]
        ]

    def download(self, path: str, target: str | os.PathLike[str], **params: Any) -> None:
        """Stream a route, such as a job's report, into a file."""
        reply = self.call("GET", path, stream=True, params=params)
        try:
            with Path(target).open("wb") as file:
                file.writelines(reply.iter_bytes())
        finally:
            reply.close()

    def call(self, method: str, path: str, stream: bool = False, **options: Any) -> httpx.Response:
        """Any route. Raises a `RowkinError` unless it succeeds."""
        try:
            reply = self._http.send(self._http.build_request(method, path, **options), stream=stream)
        except httpx.TransportError as error:
            raise Unavailable(f"{self._http.base_url} does not answer ({error}). Is `rowkin serve` running?") from error
        if reply.is_success:
            return reply
        reply.read()
        problem = reply.json() if "problem+json" in reply.headers.get("content-type", "") else {}
        kinds = {401: Unauthorized, 403: Unauthorized, 404: NotFound, 429: Unavailable}
        kind = kinds.get(reply.status_code, Refused if reply.is_client_error else Unavailable)
        raise kind(problem.get("detail", f"The server answered {reply.status_code}."), problem)


def _patiently(call: Callable[[], httpx.Response]) -> httpx.Response:
    """A job outlives a restart of the API, so its client does too."""
    deadline = time.monotonic() + RECONNECT_SECONDS
    while True:
        try:
            return call()
        except Unavailable:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.5)


def _id(thing: Json | str) -> str:
    return quote(thing if isinstance(thing, str) else thing["id"], safe="")


def chosen(job: Json) -> Json | None:
    """A job's recommended clustering, or its only one."""
    result = job["result"]
    is_single = job["kind"] != "sweep" and len(result["candidates"]) == 1
    return result["candidates"][0] if is_single else result["recommended"]


def _path(clustering: Json | str) -> str:
    if isinstance(clustering, str):
        return f"/v1/clusterings/{_id(clustering)}"
    if (found := chosen(clustering) if "result" in clustering else clustering) is None:
        raise NotFound("The job recommends no clustering. Pick one of its `candidates`.")
    return _path(found["clustering_id"])
