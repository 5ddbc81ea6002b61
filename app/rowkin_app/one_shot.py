"""`rowkin run`: one sweep of one file, through the same API as any other client."""

import importlib
import json
import threading
from contextlib import AbstractContextManager
from pathlib import Path

from rich.console import Console

from rowkin.errors import InvalidInput
from rowkin.results import OUTLIER
from rowkin_app.client import Client, Json, RowkinError, chosen
from rowkin_app.terminal import plain, printable, show_result


def run_sweep(file: Path, options: Json, spec: Json, url: str | None, key: str | None, out: Path | None) -> None:
    """Upload `file` with `options`, run a sweep with the fields in `spec`, and print the result.

    With no `url`, a private service is started. With `out`, the result's files are written to that folder.
    """
    console = Console(highlight=False)
    try:
        if out:
            out.mkdir(parents=True, exist_ok=True)
        with _client(url, key) as client:
            with Console(stderr=True).status("reading the file"):
                dataset = client.upload(file, **options)
            queued = client.submit(dataset, **spec)
            if out and not url:  # The report's libraries load while the job runs.
                threading.Thread(target=importlib.import_module, args=["rowkin_app.report.page"]).start()
            job = _wait_or_cancel(client, queued)
            clustering = client.clustering(job) if chosen(job) else None
            show_result(console, dataset, job, clustering)
            if out:
                _write_files(client, job, clustering, out, dataset["rows"])
                console.print(plain(f"Wrote labels.csv, report.html, result.json and recipe.json to {out}"))
    except (RowkinError, OSError) as error:
        raise InvalidInput(printable(str(error))) from None


def _wait_or_cancel(client: Client, job: Json) -> Json:
    """Ctrl-C cancels the job, which a remote service would otherwise go on running."""
    try:
        return client.wait(job, progress=True)
    except KeyboardInterrupt:
        client.cancel(job)
        raise


def _client(url: str | None, key: str | None) -> AbstractContextManager[Client]:
    if url:
        return Client(url, key)
    from rowkin_app.local import local_client

    return local_client()


def _write_files(client: Client, job: Json, clustering: Json | None, out: Path, rows: int) -> None:
    (out / "result.json").write_text(json.dumps(job["result"], indent=1))
    (out / "recipe.json").write_text(json.dumps(clustering["recipe"] if clustering else None, indent=1))
    client.download(f"/v1/jobs/{job['id']}/report", out / "report.html")
    if clustering:
        client.download(f"/v1/clusterings/{clustering['clustering_id']}/labels", out / "labels.csv", names=True)
    else:  # No algorithm gave a clustering, so no row is in a cluster.
        (out / "labels.csv").write_text("row,cluster\n" + "".join(f"{row},{OUTLIER}\n" for row in range(rows)))
