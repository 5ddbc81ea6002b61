"""Backs up a SQLite database with its blobs into one ZIP archive, and restores it.

SQLite itself copies the database in both directions, so its locks and its write-ahead log are respected.
"""

import re
import shutil
import sqlite3
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from rowkin.errors import InvalidInput
from rowkin_store import datasets, jobs, pending_deletions, schema, tables
from rowkin_store.blobs import Blobs
from rowkin_store.database import Connection, Database
from rowkin_store.durable import durably
from rowkin_store.store import Store

DATABASE = "rowkin.db"
BLOBS = "blobs/"
"""The archive is laid out as a data folder is."""
COPY_BYTES = 2**23
LOCK_SECONDS = 1

_BLOB_NAME = re.compile(r"blobs(/[\w-][\w.-]*)+")
_OWNED_PREFIXES = "SELECT prefix FROM datasets UNION SELECT workspace || '/jobs/' || id FROM jobs"
"""Plain SQL, because a database is backed up and replaced in whichever schema it has."""


def back_up(store: Store, archive: Path) -> None:
    """Write a new archive, which appears only once it is whole. The service may be running."""
    if not _file_of(store.database).exists():
        raise InvalidInput(f"There is no database at {_file_of(store.database)}. Is ROWKIN_DATA_DIR right?")
    if archive.exists():
        raise InvalidInput(f"{archive} exists already. Choose another name.")
    with durably(archive) as draft, _scratch_database(store, archive.parent) as snapshot:
        with store.database.reading() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(_file_of(snapshot)),))
        draft.touch(mode=0o600)
        with zipfile.ZipFile(draft, "w") as members:
            _add_blobs(members, store.blobs, snapshot)
            _repeat_deletions(store.database, snapshot)
            _check_tables_are_there(members, snapshot)
            snapshot.engine.dispose()  # Closing it moves the write-ahead log into the file.
            members.write(_file_of(snapshot), DATABASE, zipfile.ZIP_DEFLATED, compresslevel=1)


def _add_blobs(members: zipfile.ZipFile, blobs: Blobs, snapshot: Database) -> None:
    with snapshot.reading() as connection:
        prefixes = connection.exec_driver_sql(_OWNED_PREFIXES).scalars().all()
    for path in sorted({path for prefix in prefixes for path in blobs.paths(prefix)}):
        with (
            suppress(FileNotFoundError),  # Its owner has been deleted since the snapshot.
            blobs.open(path) as blob,
            members.open(BLOBS + path, "w", force_zip64=True) as member,
        ):
            shutil.copyfileobj(blob, member, COPY_BYTES)


def _repeat_deletions(live: Database, snapshot: Database) -> None:
    """A row is deleted before its blobs are. So whatever is still there now had all its blobs when they were copied."""
    with live.reading() as now, snapshot.writing() as before:
        for workspace, job_id in _ids(before, tables.jobs) - _ids(now, tables.jobs):
            jobs.delete(before, workspace, job_id)
        for workspace, dataset_id in _ids(before, tables.datasets) - _ids(now, tables.datasets):
            datasets.delete(before, workspace, dataset_id, cascade=True)


def _ids(connection: Connection, table: sa.Table) -> set[tuple[str, str]]:
    return {(row.workspace, row.id) for row in connection.execute(sa.select(table.c.workspace, table.c.id))}


def _check_tables_are_there(members: zipfile.ZipFile, snapshot: Database) -> None:
    names = set(members.namelist())
    with snapshot.reading() as connection:
        for dataset in connection.execute(sa.select(tables.datasets.c.id, tables.datasets.c.prefix)):
            if f"{BLOBS}{dataset.prefix}/{datasets.TABLE_FILE}" not in names:
                raise InvalidInput(
                    f"The table of {dataset.id} is not among the blobs, so no backup was made. "
                    "Give ROWKIN_STORAGE_URL as the service has it, or delete that dataset."
                )


def restore(store: Store, archive: Path, replace: bool) -> None:
    """Make the store hold what the archive does. It must hold nothing yet, unless `replace` is set.

    Nothing is changed until the whole archive has been checked. Blobs are then only added, and the database is replaced
    in one transaction, so a restore that is cut short leaves the old data as it was.
    """
    target = _file_of(store.database)
    with _checked(archive) as members, _scratch_database(store, target.parent) as restored:
        members.extract(DATABASE, _file_of(restored).parent)
        schema.migrate(restored)
        connection, old_folders = _take_over(target, replace)
        with closing(connection), closing(sqlite3.connect(_file_of(restored))) as source:
            with restored.writing() as writing:
                for folder in old_folders - _blob_folders(source):
                    pending_deletions.schedule(writing, folder)
            _put_blobs(members, store.blobs)
            source.backup(connection)


@contextmanager
def _checked(archive: Path) -> Iterator[zipfile.ZipFile]:
    """Open the archive, having compared every member with its checksum."""
    damaged = InvalidInput(f"{archive} is cut short, is damaged, or is not from `rowkin backup`. Nothing was changed.")
    try:
        members = zipfile.ZipFile(archive)
    except zipfile.BadZipFile:
        raise damaged from None
    with members:
        other_names = [name for name in members.namelist() if not _BLOB_NAME.fullmatch(name)]
        try:
            is_whole = other_names == [DATABASE] and members.testzip() is None
        except zlib.error, EOFError:
            is_whole = False
        if not is_whole:
            raise damaged
        yield members


def _take_over(target: Path, replace: bool) -> tuple[sqlite3.Connection, set[str]]:
    """Return a connection that keeps all others out until it is closed, and the folders of the database's blobs."""
    connection = sqlite3.connect(target, timeout=LOCK_SECONDS, isolation_level=None)
    try:
        # In this mode SQLite gives way to any other connection, even an idle one, and a service always has one.
        connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
        folders = _blob_folders(connection)
    except sqlite3.DatabaseError as error:
        connection.close()
        if error.sqlite_errorname == "SQLITE_BUSY" or _is_locked(target):
            raise InvalidInput(f"{target} is in use. Stop the service first. Nothing was changed.") from None
        if error.sqlite_errorname not in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
            raise InvalidInput(f"{target} cannot be written: {error}.") from None
        if not replace:
            raise InvalidInput(f"{target} is damaged. Add --replace to put the backup in its place.") from None
        for suffix in ("-wal", "-shm", ""):
            Path(f"{target}{suffix}").unlink(missing_ok=True)
        return _take_over(target, replace=False)
    if folders and not replace:
        connection.close()
        raise InvalidInput(f"{target} holds datasets or jobs. Add --replace to lose them and keep only the backup's.")
    return connection, folders


def _is_locked(database: Path) -> bool:
    """SQLite gives up on a damaged file before it looks at the locks. Windows will not delete a file that is open."""
    if sys.platform == "win32":
        return False
    import fcntl

    with database.open("r+b") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return True
    return False


def _blob_folders(connection: sqlite3.Connection) -> set[str]:
    """Each is WORKSPACE/KIND/ID, so that none holds another: a generated dataset lies deep inside its job's."""
    if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'datasets'").fetchall():
        return set()
    return {"/".join(prefix.split("/")[:3]) for (prefix,) in connection.execute(_OWNED_PREFIXES)}


def _put_blobs(members: zipfile.ZipFile, blobs: Blobs) -> None:
    for name in members.namelist():
        if name != DATABASE:
            with members.open(name) as member, blobs.writer(name.removeprefix(BLOBS)) as blob:
                shutil.copyfileobj(member, blob, COPY_BYTES)


@contextmanager
def _scratch_database(store: Store, beside: Path) -> Iterator[Database]:
    """A database whose file does not exist yet, and is deleted afterwards."""
    with tempfile.TemporaryDirectory(prefix=".rowkin-", dir=beside) as folder:
        database = Database(store.settings.model_copy(update={"data_dir": Path(folder), "database_url": None}))
        try:
            yield database
        finally:
            database.engine.dispose()


def _file_of(database: Database) -> Path:
    if not database.is_sqlite:
        raise InvalidInput("This command is for SQLite. On Postgres use pg_dump and pg_restore; see the docs.")
    return Path(str(database.engine.url.database))
