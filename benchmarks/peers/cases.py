"""What every comparison shares: its registration, its tables and its line of output."""

import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import duration, library, row
from rowkin.jobs.generate import mixed_blobs

CASES = {}
CENTROID_INDICES = ["bd_silhouette", "bd_dunn", "calinski_harabasz", "davies_bouldin"]


def case(function):
    CASES[function.__name__] = function
    return function


def report(work, peer, theirs, ours, target, quality=""):
    ratio = theirs / ours
    verdict = "" if target is None else f"{target:g}×{'' if ratio >= target else ', **missed**'}"
    row(work, peer, duration(theirs), duration(ours), f"{ratio:,.{0 if ratio > 10 else 1}f}×", verdict, quality)


def blobs(rows, k, numbers, categories, deviation=0.2, seed=29):
    return mixed_blobs(rows, k, numbers, categories, 4, deviation, seed).drop_columns("truth")


def with_partitions(table, ks=range(2, 11)):
    found = library(
        table,
        kind="sweep",
        algorithms=[{"name": "kprototypes"}],
        k={"min": min(ks), "max": max(ks)},
        indices=[],
        select_by="sse",
    )()
    labels = {f"k{one.candidate.k}": one.labels for one in found.clusterings}
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | labels), labels


def coded(table):
    return table.to_pandas().apply(
        lambda column: column.cat.codes if column.dtype == "category" else (column - column.mean()) / column.std(ddof=0)
    )
