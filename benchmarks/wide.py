"""Every operation, on tables unlike the papers': `python -m benchmarks.wide SEED [PART…]`.

It prints docs/timings.md.
"""

import os
import subprocess
import sys
import tempfile
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path

from benchmarks import rivals
from benchmarks.awkward import GROUPS, SHAPES, awkward
from benchmarks.formats import saved
from benchmarks.harness import duration, heading, job, library, machine, quick_seconds, row, seconds, service
from rowkin.errors import InvalidInput
from rowkin.specs.algorithms import ALGORITHMS
from rowkin.specs.indices import INDICES
from rowkin.warmup import warm_up
from tests.servers import ROWKIN

SIZES = (300, 30_000, 1_000_000)
MOST_CELLS = 50_000_000
NAMES = [name for name, spec in ALGORITHMS.items() if not spec.about.needs_extra]
ONE_PARTITION = [index for index in INDICES.values() if index.needs in (None, "truth")]


def timed(work):
    try:
        return duration(quick_seconds(work))
    except InvalidInput:
        return "k not reached"


def in_the_library(table, k):
    given = partial(library, table, kind="validate", labels=["truth"], truth="truth", descriptors=0)
    yield "reading alone", timed(given(indices=[]))
    for name in NAMES:
        yield name, timed(library(table, kind="cluster", algorithm={"name": name}, k=k, truth="truth", indices=[]))
    for family in dict.fromkeys(index.family for index in ONE_PARTITION):
        own = [index.name for index in ONE_PARTITION if index.family == family]
        yield f"slowest {family} index", duration(max(quick_seconds(given(indices=[name])) for name in own))
    yield "every index", timed(given())
    yield "default sweep", timed(library(table, kind="sweep", truth="truth", k={"max": max(15, k)}))


def over_http(stack, table, k, folder):
    files = saved(table, folder)
    for form, path in files.items():
        yield f"HTTP upload of {form}", timed(partial(stack.client.upload, path))
    dataset = stack.client.upload(files["parquet"])
    cluster = job(stack, dataset, kind="cluster", algorithm={"name": "kprototypes"}, k=k, truth="truth", indices=[])
    fitted = cluster()
    clustering = fitted["result"]["candidates"][0]["clustering_id"]
    study = {
        "datasets": [{"dataset_id": dataset["id"]}],
        "sweep": {"algorithms": [{"name": "kmeans"}], "indices": ["sse"]},
    }
    jobs = {
        "cluster": cluster,
        "validate": job(stack, dataset, kind="validate", labels=["truth"]),
        "explore": job(stack, dataset, kind="explore"),
        "assign": job(stack, dataset, kind="assign", clustering_id=clustering),
        "stability": partial(stack.client.run, None, "stability", clustering_id=clustering),
        "study": partial(stack.client.run, None, "study", **study),
    }
    for kind, work in jobs.items():
        yield f"HTTP {kind} job", timed(work)
    get, columns = partial(stack.client.call, "GET"), table.column_names[:4]
    for form in ("csv", "parquet", "json"):
        options = {"format": form, "columns": columns, "names": True}
        yield (
            f"HTTP labels and 4 columns as {form}",
            timed(partial(get, f"/v1/clusterings/{clustering}/labels", params=options)),
        )
    yield "HTTP first report", duration(seconds(partial(get, f"/v1/jobs/{fitted['id']}/report"), 1, warm=False))
    for one in stack.client.call("GET", "/v1/datasets").json()["items"]:
        stack.client.call("DELETE", f"/v1/datasets/{one['id']}?cascade=true")


def shapes(stack, seed, folder):
    for rows in SIZES:
        columns, lines = [], defaultdict(dict)
        for shape, options in SHAPES.items():
            if rows * (options.get("numbers", 0) + options.get("categories", 0)) <= MOST_CELLS:
                table, k = awkward(rows, seed, **options), options.get("k", GROUPS)
                columns.append(shape)
                for name, cell in (*in_the_library(table, k), *over_http(stack, table, k, folder)):
                    lines[name][shape] = cell
        print(f"\n## {rows:,} rows\n")
        heading("", *columns)
        for name, cells in lines.items():
            row(name, *(cells.get(shape, "") for shape in columns))


def command(*arguments, **env):
    return partial(
        subprocess.run, [ROWKIN, *map(str, arguments)], capture_output=True, check=True, env=os.environ | env
    )


def interfaces(stack, seed, folder):
    print("\n## Through each interface\n")
    print("Sweeps of k = 2…15 with every index on the mixed table: library / HTTP job / `rowkin run` on a CSV.\n")
    heading("", *(f"{rows:,} rows" for rows in SIZES))
    lines = defaultdict(list)
    for rows in SIZES:
        table = awkward(rows, seed, **SHAPES["mixed"])
        path = saved(table, folder, ["csv"])["csv"]
        dataset = stack.client.upload(path)
        for name in (None, *NAMES):
            if name and rows > 30_000 and name not in ("kprototypes", "rock", "pretopomd"):
                continue
            spec = {"kind": "sweep", "truth": "truth", "algorithms": [{"name": name}] if name else None}
            run = command("run", path, "--truth", "truth", *(["--algorithm", name] if name else []))
            ways = library(table, **spec), job(stack, dataset, **spec), run
            lines[name or "default"].append(" / ".join(duration(seconds(way, 1, warm=False)) for way in ways))
        lines["default, with `--out`"].append(
            duration(seconds(command("run", path, "--truth", "truth", "--out", folder), 1, warm=False))
        )
        lines["generate job"].append(
            timed(partial(stack.client.run, None, "generate", generator="mixed_blobs", rows=rows))
        )
    for name, cells in lines.items():
        row(name, *cells, *[""] * (len(SIZES) - len(cells)))


def peers(stack, seed, _):
    print("\n## Beside the fastest peers\n")
    print(ABOUT_PEERS)
    heading("", "Peer", *(f"{rows:,} rows" for rows in SIZES))
    lines = defaultdict(dict)
    for rows in SIZES:
        for key, theirs, ours in rivals.ratios(stack, rows, seed):
            lines[key][rows] = theirs / ours, ours
    for key, found in sorted(lines.items(), key=lambda entry: min(entry[1].values())):
        cells = {
            rows: f"{'**' * (ratio < 2)}{ratio:.2g}×{'**' * (ratio < 2)}, {duration(ours)}"
            if ratio < 10
            else f"{ratio:.0f}×, {duration(ours)}"
            for rows, (ratio, ours) in found.items()
        }
        row(*key, *(cells.get(rows, "") for rows in SIZES))


def cold(_, seed, folder):
    print("\n## From a cold start\n")
    heading("Command", "Time")
    path = saved(awkward(300, seed, **SHAPES["mixed"]), folder, ["csv"])["csv"]
    row("`rowkin --help`", timed(command("--help")))
    for name, arguments in {
        "The first `rowkin run`, 300 rows": ("run", path),
        "`rowkin compile`": ("compile",),
    }.items():
        row(name, duration(seconds(command(*arguments, NUMBA_CACHE_DIR=str(folder / arguments[0])), 1, warm=False)))


ABOUT_PEERS = """The peer's time over rowkin's, and rowkin's time, on the numeric table. Bold is under 2, for two
reasons. An upload or download adds HTTP, checks and a profile to the very library that is its peer. And a library call
first encodes the table and orders its rows by value, which "reading alone" shows below.
"""
INTRODUCTION = """# Timings

The output of `python -m benchmarks.wide {seed}`, on {machine}. [Benchmarks](benchmarks.md) has the targets.

Tables have 16 columns and six groups of unequal size, unless their heading says otherwise; the one with duplicates has
200 distinct rows. Work that takes under a second is a warm median, and the rest is run once. Algorithms get the true k,
and large tables are [sampled](methods.md#algorithms) as by default. Rows without "HTTP" are library calls."""

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts, given_seed = {part.__name__: part for part in (peers, cold, interfaces, shapes)}, int(sys.argv[1])
    print(INTRODUCTION.format(seed=given_seed, machine=machine()))
    list(warm_up())
    with service() as running, tempfile.TemporaryDirectory() as scratch:
        for wanted in sys.argv[2:] or parts:
            parts[wanted](running, given_seed, Path(scratch))
