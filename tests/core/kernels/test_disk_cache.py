"""The kernels' cache, on a small package in processes of its own. These also hold numba to the internals it uses."""

import json
import os
import subprocess
import sys

import pytest

SOURCES = {
    "__init__": "",
    "constants": "FACTOR = 2\n\n\ndef unrelated():\n    return 0\n",
    "shapes": "from typing import NamedTuple\n\n\nclass Pair(NamedTuple):\n    low: int\n    high: int\n",
    "steps": """
from made.constants import FACTOR
from rowkin.kernels.compilation import step

@step
def scaled(x):
    return x * FACTOR + 0
""",
    "loops": """
from made.shapes import Pair
from made.steps import scaled
from rowkin.kernels.compilation import kernel

@kernel
def answer(x):
    return scaled(Pair(x, 100).low)

@kernel
def item(array, index):
    return array[index]
""",
}
PROGRAM = """
from made.loops import answer
print([answer(10), sum(answer.stats.cache_misses.values())])
"""


class Package:
    def __init__(self, root):
        self.root = root
        self.folder = root / "made"
        self.folder.mkdir()
        for name, source in SOURCES.items():
            (self.folder / f"{name}.py").write_text(source)

    def edit(self, name, old, new):
        (self.folder / f"{name}.py").write_text(SOURCES[name].replace(old, new))

    def run(self, program=PROGRAM, **variables):
        """By default the kernel's answer, and how often it was compiled."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
        environment = inherited | {"XDG_CACHE_HOME": str(self.root / "user")} | variables
        command = [sys.executable, "-B", "-c", program]
        return json.loads(subprocess.check_output(command, cwd=self.root, env=environment))

    def files(self):
        return sorted(self.root.rglob("*.nb[ic]*"))


@pytest.fixture
def package(tmp_path):
    return Package(tmp_path)


def test_a_kernel_is_compiled_again_just_when_something_in_it_changes(package):
    assert package.run() == [20, 1]
    package.edit("constants", "return 0", "return 1")
    assert package.run() == [20, 0]
    package.edit("constants", "FACTOR = 2", "FACTOR = 3")
    assert package.run() == [30, 1]
    package.edit("steps", "+ 0", "+ 1")
    assert package.run() == [31, 1]
    package.edit("shapes", "low: int\n    high: int", "high: int\n    low: int")
    assert package.run() == [301, 1]
    assert len(package.files()) == 1


def test_stale_and_broken_files_are_replaced(package):
    package.run()
    [current] = package.files()
    current.write_bytes(current.read_bytes()[:100])
    for name in ("loops.answer-6.py311.nbi", "loops.answer-6.py311.1.nbc", "gone.kernel-0-0.nbc"):
        current.with_name(name).touch()
    assert package.run() == [20, 1]
    assert package.files() == [current]


def test_kernels_run_where_nothing_can_be_written(package):
    """A file in a folder's place stops even root."""
    blocked = package.folder / "__pycache__"
    blocked.touch()
    assert package.run(XDG_CACHE_HOME=str(blocked), HOME=str(blocked)) == [20, 1]
    assert package.files() == []


def test_a_cache_is_read_without_being_written(package):
    chosen = package.root / "chosen"
    package.run(NUMBA_CACHE_DIR=str(chosen))
    [file] = package.files()
    file.parent.chmod(0o555)
    written = file.parent.stat().st_mtime_ns
    assert package.run(NUMBA_CACHE_DIR=str(chosen)) == [20, 0]
    assert file.is_relative_to(chosen)
    assert file.parent.stat().st_mtime_ns == written
    file.parent.chmod(0o755)


def test_each_signature_and_bounds_checks_have_code_of_their_own(package):
    program = """
import numpy as np
from made.loops import item
try:
    print([item(np.arange(4)[:2], 2), item(np.arange(4.0) / 2, 1)])
except IndexError:
    print('"refused"')
"""
    assert package.run(program) == [2, 0.5]
    assert len(package.files()) == 2
    assert package.run(program, NUMBA_BOUNDSCHECK="1") == "refused"


def test_the_keys_of_the_real_kernels_are_the_same_in_every_process(package):
    program = """
import importlib, json, pkgutil, rowkin
from rowkin.kernels.disk_cache import _module_key
names = sorted((one.name for one in pkgutil.walk_packages(rowkin.__path__, "rowkin.")), reverse={})
modules = [importlib.import_module(name) for name in names]
print(json.dumps({{one.__name__: _module_key(one.__name__) for one in modules if "kernel" in vars(one)}}))
"""
    forwards = package.run(program.format(False), PYTHONHASHSEED="1")
    assert "rowkin.algorithms.lloyd" in forwards
    assert package.run(program.format(True), PYTHONHASHSEED="2") == forwards
