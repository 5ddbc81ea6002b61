"""Keeps compiled kernels on disk.

numba's own cache looks only at a kernel's own file, though the code has steps and constants from others compiled into
it. It also cannot read a folder that it may not write, and two processes that add to one index can corrupt it. Here
each compiled form is one file, whose name says all that it was made from.

numba has no public way to replace its cache, so this module uses its internals, and pyproject.toml bounds its version.
"""

import contextlib
import hashlib
import pickle
import sys
import uuid
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import caching, compiler, serialize
from numba.misc.appdirs import user_cache_dir

_DECORATORS = "rowkin.kernels.compilation"


def keep_on_disk(dispatcher: Any) -> None:
    """Have a function that numba compiles look for its code on disk, and save it there."""
    dispatcher._cache = _KernelFiles(dispatcher.py_func)


class _KernelFiles(caching.NullCache):
    """One kernel's files, each named `module.kernel-sources-form.nbc`."""

    def __init__(self, function: Any) -> None:
        self._source = Path(function.__code__.co_filename)
        self._name = f"{self._source.stem}.{function.__name__}"
        # Taken now, since the files may change while this process runs the code that it has already read.
        self._sources_key = _digest(numba.__version__, _module_key(_DECORATORS), _module_key(function.__module__))

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        name = self._file_name(signature, context)
        for folder in _folders(self._source):
            # A file that a crash has cut short is compiled again.
            with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
                return compiler.CompileResult._rebuild(context, *pickle.loads((folder / name).read_bytes()))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """In the first folder that can be written. With none, the code lasts as long as the process."""
        if compiled.library.has_dynamic_globals:  # It holds addresses in this process.
            return
        name = self._file_name(signature, compiled.target_context)
        content = serialize.dumps(compiled._reduce())
        for folder in _folders(self._source):
            with contextlib.suppress(OSError):
                _write_whole(folder / name, content)
                self._remove_stale_files(folder)
                return

    def _file_name(self, signature: Any, context: Any) -> str:
        processor = context.codegen().magic_tuple()
        form = _digest(signature, processor, sys.implementation.cache_tag, bool(numba.config.BOUNDSCHECK))
        return f"{self._name}-{self._sources_key}-{form}.nbc"

    def _remove_stale_files(self, folder: Path) -> None:
        """Those of this module that other sources gave, and those of modules that are gone."""
        for path in folder.glob("*.nb[ci]*"):
            module, _, _ = path.name.partition(".")
            is_outdated = module == self._source.stem and self._sources_key not in path.name
            if is_outdated or not self._source.with_stem(module).exists():
                path.unlink(missing_ok=True)


def _folders(source: Path) -> list[Path]:
    """Where numba would keep the kernels of a source file: in NUMBA_CACHE_DIR or beside it, or else for the user."""
    subfolder = caching.InTreeCacheLocator.get_suitable_cache_subpath(source)
    chosen = numba.config.CACHE_DIR
    folders = [Path(chosen, subfolder) if chosen else source.parent / "__pycache__"]
    of_user = Path(user_cache_dir("numba", appauthor=False))
    if of_user.is_absolute():  # With no home, it starts with a literal "~".
        folders.append(of_user / subfolder)
    return folders


def _write_whole(path: Path, content: bytes) -> None:
    """Other processes see all of the file or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f"{path.name}.{uuid.uuid4().hex[:8]}")
    try:
        unfinished.write_bytes(content)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


@cache
def _module_key(name: str) -> str:
    """Changes with the module's source, and with whatever it imports that compiled code can use."""
    module = sys.modules[name]
    source = vars(module)["__loader__"].get_data(module.__file__)
    used = [_described(value, name) for key, value in vars(module).items() if not key.startswith("__")]
    return _digest(source, used)


def _described(value: Any, user: str) -> Any:
    """A constant's value, or the key of the module that a step, a kernel or a named tuple's class comes from."""
    if isinstance(value, tuple):
        return [_described(part, user) for part in value]
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, int | float | str | np.generic | np.dtype):
        return value
    home = _home(value)
    package, _, _ = user.partition(".")
    if home != user and home.startswith(f"{package}."):
        return _module_key(home)
    return value if isinstance(value, type) else None


def _home(value: Any) -> str:
    """The name of the module whose source says what the value does in compiled code, or "" if it can do nothing."""
    if isinstance(value, ModuleType):
        return value.__name__
    is_compiled = type(value).__module__.startswith("numba.")
    is_named_tuple = isinstance(value, type) and issubclass(value, tuple)
    return value.__module__ if is_compiled or is_named_tuple else ""


def _digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
