"""Scores beside the published ones, for the terminal and as CSV, Markdown and LaTeX."""

import re
import tomllib
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from wherry.bench.curves import CURVES_FILE, learning_curves
from wherry.bench.measures import MEASURES_FILE
from wherry.bench.runner import Scores
from wherry.storage.files import replacing
from wherry.storage.outputs import require_replaceable, write_csv

Grid = list[list[str]]

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
_LATEX |= {mark: f"${mark}$" for mark in "<>|"} | {mark: rf"\{mark}" for mark in "&%$#_{}"} | {"[": "{[}", "*": "{*}"}


def grid(results: Sequence[Scores]) -> Grid:
    """One suite has a row per task; several have a row each."""
    scores = results[0]
    if len(results) > 1:
        means = {title: np.array([suite.accuracies[title].mean(0) for suite in results]) for title in scores.accuracies}
        scores = Scores("", [suite.suite for suite in results], means, False, "")
    published = _published(scores.suite)
    columns = [["Task", *scores.tasks, "Mean"]]
    for title, values in scores.accuracies.items():
        columns.append([title, *map(_cell, values), _cell(values.mean(0))])
        if scores.comparable and title in published:
            columns.append(["published", *_published_cells(published[title], published.get("tasks", []), scores.tasks)])
    return [list(row) for row in zip(*columns, strict=True)]


def _published(suite: str) -> dict[str, Any]:
    return tomllib.loads(files("wherry.bench").joinpath("published.toml").read_text("utf-8")).get(suite, {})


def _figure(accuracy: float | None) -> str:
    if accuracy is None:
        return ""
    return f"{accuracy:.1f}"


def _cell(by_seed: np.ndarray) -> str:
    if len(by_seed) == 1:
        return _figure(by_seed[0])
    return f"{by_seed.mean():.1f} ± {by_seed.std(ddof=1):.1f}"


def _published_cells(figures: list[float] | float, their_tasks: list[str], tasks: list[str]) -> list[str]:
    if not isinstance(figures, list):
        return [*[""] * len(tasks), f"{figures:.1f}"]
    by_task = dict(zip(their_tasks, figures, strict=True))
    shown = [by_task[task] for task in tasks if task in by_task]
    mean = ""
    if len(shown) == len(tasks):
        mean = f"{np.mean(shown):.1f}"
    return [*(_figure(by_task.get(task)) for task in tasks), mean]


def remarks(results: Sequence[Scores]) -> list[str]:
    found = [scores.remark for scores in results if scores.remark]
    if len(results) == 1 and results[0].comparable:
        found += _other_backbones(results[0])
    return found


def _other_backbones(scores: Scores) -> list[str]:
    published = _published(scores.suite)
    theirs = published.get("backbone")
    ours = {backbone for title, backbone in scores.backbones.items() if title in published}
    others = sorted(backbone for backbone in ours if theirs and not backbone.startswith(theirs))
    if not others:
        return []
    return [f"The published figures are for the backbone {theirs}, and these for {', '.join(others)}."]


def as_text(results: Sequence[Scores]) -> str:
    """A learning curve has too many columns for a terminal, so it is shown by its means."""
    curves = learning_curves(results)
    if not curves:
        return "\n".join([aligned(grid(results)), *remarks(results)])
    others = [column.title for column in results[0].columns if not column.use_of_labels]
    curves |= {title: {0: float(np.mean([own.accuracies[title].mean() for own in results]))} for title in others}
    counts = sorted({count for curve in curves.values() for count in curve})
    rows = [[name, *(_figure(curve.get(count)) for count in counts)] for name, curve in curves.items()]
    return "\n".join([aligned([["Target labels", *map(str, counts)], *rows]), *remarks(results)])


def aligned(rows: Grid) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([first.ljust(widths[0]), *(cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))])
        for first, *rest in rows
    ]
    return "\n".join(lines)


def _table_paths(folder: Path) -> list[Path]:
    return [folder / f"table.{suffix}" for suffix in ("csv", "md", "tex")]


def require_own_tables(folder: Path) -> None:
    require_replaceable([*_table_paths(folder), folder / MEASURES_FILE, folder / CURVES_FILE])


def write_tables(results: Sequence[Scores], folder: Path) -> None:
    (header, *rows) = grid(results)
    notes = remarks(results)

    def markdown(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<|&])", r"\\\1", text)

    def latex(text: str) -> str:
        return "".join(_LATEX.get(character, character) for character in text)

    lines = ["| " + " | ".join(map(markdown, row)) + " |" for row in (header, *rows)]
    lines.insert(1, "|---" + "|---:" * (len(header) - 1) + "|")
    head, *body, mean = (" & ".join(map(latex, row)) + r" \\" for row in (header, *rows))
    tabular = [
        rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}",
        head,
        r"\hline",
        *body,
        r"\hline",
        mean,
        r"\end{tabular}",
    ]
    with replacing(*_table_paths(folder)) as (csv, md, tex):
        write_csv(csv, header, [*rows, *([note] for note in notes)])
        md.write_text("\n".join([*lines, "", *map(markdown, notes)]), "utf-8")
        tex.write_text("\n".join([*tabular, "", *map(latex, notes)]), "utf-8")
