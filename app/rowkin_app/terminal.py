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
SHOWN_DESCRIPTORS = 4


def printable(text: str) -> str:
    """The text with a space for each control character but the newline."""
    return "".join(character if character.isprintable() or character == "\n" else " " for character in text)


def plain(text: str, style: str = "") -> Text:
    """Text that rich prints as it is."""
    return Text(printable(text), style)


def show_progress(events: Iterable[tuple[str, Json]]) -> None:
    """Follow a job's events on standard error until they end."""
    console = Console(stderr=True)
    columns = [SpinnerColumn(), BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)]
    next_line_at = time.monotonic() + LOG_SECONDS
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("starting", total=1)
        for name, data in events:
            if name != "progress":
                continue
            bar.update(task, completed=data["fraction"], description=data["stage"])
            if not console.is_terminal and time.monotonic() > next_line_at:
                next_line_at = time.monotonic() + LOG_SECONDS
                console.print(plain(f"{data['fraction']:4.0%} {data['stage']}"))


def show_result(console: Console, dataset: Json, result: Json, clustering: Json | None) -> None:
    """Print a sweep's result, and the clusters of the chosen `clustering` if there is one."""
    features = result["features"]["columns"]
    console.print(plain(f"{dataset['name']}: {dataset['rows']:,} rows, {len(features)} features", "bold"))
    for note in (*dataset["notes"], *result["notes"]):
        console.print(plain(f"  {note}", "dim"))
    console.print(_candidates_table(result["candidates"], clustering))
    _show_verdict(console, result)
    if clustering:
        console.print(_clusters_table(clustering))


def _show_verdict(console: Console, result: Json) -> None:
    recommended = result["recommended"]
    if recommended:
        choice = f"{recommended['k']} clusters by {recommended['algorithm']}"
        trust = f"{result['structure']} structure, {recommended['confidence']} confidence"
        console.print(plain(f"{choice}: {trust}", "bold"))
        reasons = recommended["reasons"]
    else:
        if result["structure"]:
            console.print(plain("No groups here.", "bold"))
        reasons = result.get("reasons", [])
    for reason in reasons:
        console.print(plain(f"  {reason}"))


def _candidates_table(candidates: list[Json], chosen: Json | None) -> Table:
    """Every k of the chosen algorithm, and the other algorithms at the chosen k. With no choice, the first serves."""
    table = Table("", "algorithm", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("k", justify="right")
    if not candidates:
        return table
    focus = chosen or candidates[0]
    indices = [name for name in SHOWN_INDICES if name in focus["scores"]]
    for name in indices:
        table.add_column(name.replace("_", "\n"), justify="right")
    for candidate in candidates:
        if candidate["variant"] != focus["variant"] and candidate["k"] != focus["k"]:
            continue
        method = plain(_method_name(candidate, candidates))
        scores = [_format_score(candidate["scores"][name]["value"]) for name in indices]
        if chosen and candidate["clustering_id"] == chosen["clustering_id"]:
            table.add_row("*", method, str(candidate["k"]), *scores, style="bold")
        else:
            table.add_row("", method, str(candidate["k"]), *scores)
    return table


def _method_name(candidate: Json, candidates: list[Json]) -> str:
    """The algorithm, with its parameters only where they tell it from another variant."""
    variants = {other["variant"] for other in candidates if other["algorithm"] == candidate["algorithm"]}
    return candidate["algorithm"] if len(variants) == 1 else candidate["variant"]


def _format_score(value: float | None) -> str:
    if value is None:
        return "-"
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.3f}"


def _clusters_table(clustering: Json) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, leading=1)
    table.add_column("cluster", justify="right")
    table.add_column("rows", justify="right")
    table.add_column("what sets it apart", overflow="fold")
    for cluster in clustering["clusters"]:
        lines = [plain(cluster["name"], "bold")]
        lines += [plain(describe(descriptor)) for descriptor in cluster["descriptors"][:SHOWN_DESCRIPTORS]]
        table.add_row(str(cluster["cluster"]), f"{cluster['size']:,}", Text("\n").join(lines))
    if clustering["outliers"]:
        table.add_row("-1", f"{clustering['outliers']:,}", "outliers")
    return table
