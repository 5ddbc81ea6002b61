"""The command line. Each command imports what it needs, so that `--help` is instant."""

import atexit
import gc
import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from rowkin.errors import InvalidInput

if TYPE_CHECKING:
    from rowkin_store.database import Connection
    from rowkin_store.store import Store

OBJECTS_BETWEEN_COLLECTIONS = 20_000
"""With Python's own 2,000, collecting garbage takes a fifth of the time of the imports."""

cli = typer.Typer(
    help="Finds the groups in a table, says how far to trust them, and explains them.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
keys = typer.Typer(help="Manage API keys.", no_args_is_help=True, rich_markup_mode=None)
cli.add_typer(keys, name="keys")


@cli.command()
def run(
    file: Annotated[
        Path, Argument(exists=True, dir_okay=False, help="A table: CSV, xlsx, Parquet, JSON, SPSS, zip and more.")
    ],
    url: Annotated[str | None, Option(help="A running service; by default a private one is started.")] = None,
    key: Annotated[str | None, Option(help="Its API key; by default $ROWKIN_KEY.")] = None,
    out: Annotated[
        Path | None, Option(file_okay=False, help="Write labels.csv, report.html, result.json and recipe.json here.")
    ] = None,
    k: Annotated[str | None, Option("--k", help="The number of clusters, or a range such as 2-8.")] = None,
    algorithm: Annotated[list[str] | None, Option(help="Repeat for several; by default those that suit.")] = None,
    exclude: Annotated[list[str] | None, Option(help="A column to leave out. Repeat for several.")] = None,
    truth: Annotated[str | None, Option(help="A column of known classes to compare with.")] = None,
    read: Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="An upload option, such as decimal=,")] = None,
    spec: Annotated[str, Option(metavar="JSON", help="Any other fields of the sweep.")] = "{}",
) -> None:
    """Upload a table, sweep k and print the answer."""
    sweep = _sweep_fields(spec, k, algorithm, exclude, truth)
    from rowkin_app.one_shot import run_sweep

    run_sweep(file, _upload_options(read or []), sweep, url, key, out)


def _sweep_fields(
    spec: str, k: str | None, algorithms: list[str] | None, exclude: list[str] | None, truth: str | None
) -> dict[str, Any]:
    """The fields of `--spec`, overridden by the other options."""
    try:
        fields = json.loads(spec)
    except ValueError:
        fields = None
    if not isinstance(fields, dict):
        raise InvalidInput("--spec takes a JSON object, such as '{\"seed\": 1}'.")
    if k is not None:
        fields["k"] = _k_range(k)
    if algorithms:
        fields["algorithms"] = [{"name": name} for name in algorithms]
    if exclude:
        fields["features"] = fields.get("features", {}) | {"exclude": exclude}
    if truth:
        fields["truth"] = truth
    return fields


def _k_range(text: str) -> dict[str, int]:
    bounds = re.fullmatch(r" *(\d+) *(?:- *(\d+) *)?", text)
    if not bounds:
        raise InvalidInput(f"--k takes a number such as 3, or a range such as 2-8, and not {text!r}.")
    return {"min": int(bounds[1]), "max": int(bounds[2] or bounds[1])}


def _upload_options(entries: list[str]) -> dict[str, list[str]]:
    """Query parameters from entries of the form NAME=VALUE. A name may come more than once."""
    options: dict[str, list[str]] = {}
    for entry in entries:
        name, _, value = entry.partition("=")
        options.setdefault(name, []).append(value)
    return options


@cli.command()
def serve(host: str = "127.0.0.1", port: int = 8000) -> None:
    """Serve the API. With no broker set, it also runs the jobs."""
    from rowkin_app.api import Server
    from rowkin_workers.embedded import EmbeddedRunner

    store = _open_store()
    try:
        runner = None if store.settings.broker_url else EmbeddedRunner(store, warm=True)
        server = Server(store, runner, host, port)
    except (OSError, OverflowError) as error:
        raise InvalidInput(f"Cannot serve on {host}:{port}: {error}") from None
    if sys.stderr.isatty():
        typer.echo(f"rowkin is at {server.url}, with its data in {store.settings.data_dir}", err=True)
    server.serve_forever()


@cli.command()
def worker(
    express: Annotated[bool, Option(help="Keep an extra slot for short jobs, so that they pass long ones.")] = True,
) -> None:
    """Run jobs from the broker."""
    from rowkin_workers.worker import run_worker

    settings = _open_store(is_worker=True).settings
    if not settings.broker_url:
        raise InvalidInput("A worker needs ROWKIN_BROKER_URL. Without a broker, `rowkin serve` runs the jobs itself.")
    run_worker(settings, express)


@cli.command()
def migrate() -> None:
    """Bring the database to the current schema."""
    from rowkin_store import schema

    schema.migrate(_open_store().database)


@cli.command()
def backup(archive: Annotated[Path, Argument(help="A new file, such as backup.zip.")]) -> None:
    """Save the SQLite database and the blobs in one file. The service may be running."""
    from rowkin_store.backup import back_up

    with _file_errors_explained("No backup was made"):
        back_up(_open_store(), archive)


@cli.command()
def restore(
    archive: Annotated[Path, Argument(exists=True, dir_okay=False, help="A file from `rowkin backup`.")],
    replace: Annotated[bool, Option("--replace", help="Lose the data that is there now.")] = False,
) -> None:
    """Bring back the data of a backup. The service must be stopped."""
    from rowkin_store import backup

    with _file_errors_explained("Nothing was restored"):
        backup.restore(_open_store(), archive, replace)


@contextmanager
def _file_errors_explained(outcome: str) -> Iterator[None]:
    """A full disk or a damaged database is no fault of the program, so it gets a sentence and no traceback."""
    import sqlite3

    from sqlalchemy.exc import DBAPIError

    try:
        yield
    except (OSError, sqlite3.Error, DBAPIError) as error:
        raise InvalidInput(f"{outcome}: {getattr(error, 'orig', error)}") from None


@cli.command("compile")
def compile_kernels() -> None:
    """Compile the numeric kernels now, so that no job waits for them."""
    from rowkin.warmup import LATE_IN_A_SWEEP, compile_alongside, warm_up

    helper = compile_alongside([*LATE_IN_A_SWEEP, "large tables", "pretopomd"])
    with helper or nullcontext():
        for exercise in warm_up():
            typer.echo(f"Compiled: {exercise}", err=True)


@keys.command("create")
def create_key(workspace: Annotated[str, Option(help="Data made with no key is in `default`.")]) -> None:
    """Print a new key. It is shown only once, and from now on every request needs a key."""
    from rowkin_store.keys import create

    with _transaction() as connection:
        secret = create(connection, workspace)
    typer.echo(secret)


@keys.command("list")
def list_keys() -> None:
    """Print each key's id, workspace, date and state."""
    from rowkin_store.keys import list_all

    with _transaction() as connection:
        for key in list_all(connection):
            created_on = datetime.fromtimestamp(key.created_at, UTC).date()
            state = "revoked" if key.revoked_at else "active"
            typer.echo(f"{key.id}\t{key.workspace}\t{created_on}\t{state}")


@keys.command("revoke")
def revoke_key(key: Annotated[str, Argument(help="The key, or its id.")]) -> None:
    """Stop a key from working."""
    from rowkin_store.keys import revoke

    with _transaction() as connection:
        revoke(connection, key)


def _open_store(is_worker: bool = False) -> Store:
    """Read the settings from the environment, and set up logging too."""
    from pydantic import ValidationError

    from rowkin_store import logs
    from rowkin_store.memory import within_memory
    from rowkin_store.settings import Settings
    from rowkin_store.store import Store

    try:
        settings = Settings()
    except ValidationError as invalid:
        sentences = [f"ROWKIN_{str(error['loc'][0]).upper()}: {error['msg']}." for error in invalid.errors()]
        raise InvalidInput(" ".join(sentences).replace("Value error, ", "")) from None
    logs.configure(settings.log_level)
    try:
        return Store.open(within_memory(settings, runs_jobs=is_worker or not settings.broker_url))
    except OSError as error:
        raise InvalidInput(f"Cannot keep data in {error.filename}: {error.strerror}. Set ROWKIN_DATA_DIR.") from None


@contextmanager
def _transaction() -> Iterator[Connection]:
    from rowkin_store import schema

    database = _open_store().database
    if database.is_sqlite:
        schema.migrate(database)
    elif not schema.is_current(database):
        raise InvalidInput("The database does not have the current schema. Run `rowkin migrate`.")
    with database.writing() as connection:
        yield connection


def main() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # Otherwise Python ends by searching all the libraries for garbage.
    try:
        cli()
    except InvalidInput as error:
        sys.exit(f"rowkin: {error}")
