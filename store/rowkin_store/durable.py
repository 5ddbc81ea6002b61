"""Writes a file so that it appears whole or not at all, and outlasts a power cut."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def durably(target: Path) -> Iterator[Path]:
    """Yield a path to write to, which becomes `target` if the block ends well. Missing folders are made."""
    changed_folders = []
    for folder in target.parents:
        changed_folders.append(folder)
        if folder.exists():
            break
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f"{target.name}#{secrets.randbits(48)}")  # obstore lists no name that ends like this.
    try:
        yield draft
        _flush_to_disk(draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    for folder in changed_folders:
        _flush_to_disk(folder)


def _flush_to_disk(path: Path) -> None:
    if os.name != "posix":
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
