"""Progress and results for a terminal. Users' text is printed as text, never as markup or control codes."""

import time
from collections.abc import Iterable
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from rowkin.clusterings.words import describe

Json = dict[str, Any]
LOG_SECONDS = 3
"""Between lines of progress, where there is no terminal for a bar."""
SHOWN_INDICES = ("silhouette", "sledgeh", "calinski_harabasz", "davies_bouldin", "ari")


def plain(text: str, style: str = "") -> Text:
    return Text(
        "".join(character if character.isprintable() or character == "\n" else " " for character in text), style
    )


def show_progress(events: Iterable[tuple[str, Json]]) -> None:
    columns = SpinnerColumn(), BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    console, due = Console(stderr=True), time.monotonic() + LOG_SECONDS
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("starting", total=1)
        for name, data in events:
            if name == "progress":
                bar.update(task, completed=data["fraction"], description=data["stage"])
                if not console.is_terminal and time.monotonic() > due:
                    due = time.monotonic() + LOG_SECONDS
                    console.print(plain(f"{data['fraction']:4.0%} {data['stage']}"))


def show_result(console: Console, dataset: Json, result: Json, clustering: Json | None) -> None:
    features = result["features"]
    console.print(plain(f"{dataset['name']}: {dataset['rows']:,} rows, {len(features['columns'])} features", "bold"))
    for note in (*dataset["notes"], *result["notes"]):
        console.print(plain(f"  {note}", "dim"))
    console.print(_candidates(result, clustering))
    if recommended := result["recommended"]:
        verdict = f"{recommended['k']} clusters by {recommended['algorithm']}"
        console.print(
            plain(f"{verdict}: {result['structure']} structure, {recommended['confidence']} confidence", "bold")
        )
    elif result["structure"]:
        console.print(plain("No groups here.", "bold"))
    for reason in recommended["reasons"] if recommended else result.get("reasons", []):
        console.print(plain(f"  {reason}"))
    if clustering:
        console.print(_clusters(clustering))


def _candidates(result: Json, clustering: Json | None) -> Table:
    """Every k of the chosen algorithm, and the other algorithms at the chosen k."""
    candidates = result["candidates"]
    chosen = clustering or (candidates[0] if candidates else {"scores": {}})
    indices = [name for name in SHOWN_INDICES if name in chosen["scores"]]
    table = Table("", "algorithm", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in ("k", *indices):
        table.add_column(heading.replace("_", "\n"), justify="right")
    for candidate in candidates:
        if chosen["variant"] == candidate["variant"] or chosen["k"] == candidate["k"]:
            is_chosen = clustering is not None and candidate["clustering_id"] == chosen["clustering_id"]
            values = (candidate["scores"][name]["value"] for name in indices)
            cells = (
                "-" if value is None else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3f}" for value in values
            )
            is_alone = len({one["variant"] for one in candidates if one["algorithm"] == candidate["algorithm"]}) == 1
            name = plain(candidate["algorithm" if is_alone else "variant"])
            table.add_row(
                "*" if is_chosen else "", name, str(candidate["k"]), *cells, style="bold" if is_chosen else ""
            )
    return table


def _clusters(clustering: Json) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, leading=1)
    table.add_column("cluster", justify="right")
    table.add_column("rows", justify="right")
    table.add_column("what sets it apart", overflow="fold")
    for cluster in clustering["clusters"]:
        lines = [plain(cluster["name"], "bold"), *(plain(describe(one)) for one in cluster["descriptors"][:4])]
        table.add_row(str(cluster["cluster"]), f"{cluster['size']:,}", Text("\n").join(lines))
    if clustering["outliers"]:
        table.add_row("-1", f"{clustering['outliers']:,}", "outliers")
    return table
