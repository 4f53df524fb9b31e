"""The target's samples that deserve a look: the least certain, and the most novel."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wherry.assess.column_profiles import ColumnProfile, NumberProfile, common_categories, count_categories
from wherry.assess.profile import outlier_scores_to_all
from wherry.report import charts
from wherry.report.material import Material

_LISTED = 12
_EXCERPT_CHARACTERS = 200
_MAX_SHOWN_COLUMNS = 30


@dataclass(frozen=True)
class Listing:
    samples: list[dict[str, Any]]
    columns: list[str]  # Whose values each sample has.


@dataclass(frozen=True)
class Novel:
    listing: Listing
    outside_share: float | None  # Only where distance from the sources stands in for a novelty score.
    n_judged: int


def least_certain(material: Material) -> Listing:
    return _listing(material, np.argsort(material.confidence, kind="stable")[:_LISTED])


def most_novel(material: Material) -> Novel:
    if not np.isnan(material.novelty).all():
        rows = np.argsort(-material.novelty, kind="stable")[:_LISTED]
        return Novel(_listing(material, rows), None, len(material.novelty))
    distances = outlier_scores_to_all([source.vectors for source in material.sources], material.target.vectors)
    is_outside = distances > 1
    farthest = np.argsort(-distances)[: min(_LISTED, is_outside.sum())]
    return Novel(_listing(material, material.target.rows[farthest]), float(is_outside.mean()), len(distances))


def _listing(material: Material, rows: np.ndarray) -> Listing:
    samples = [_sample(material, row) for row in rows]
    if material.cells is None:
        return Listing(samples, [])
    cells = material.cells.take(rows)
    is_unusual = np.zeros((cells.width, len(rows)), bool)
    if material.columns:
        for position, profile in enumerate(material.columns.reference.columns):
            is_unusual[position] = _are_unusual(profile, cells.column(position))
    shown = np.argsort(-is_unusual.sum(1), kind="stable")[:_MAX_SHOWN_COLUMNS]
    for position in shown.tolist():
        texts = _texts(cells.column(position), material.cells.column(position))
        for sample, text, mark in zip(samples, texts, is_unusual[position], strict=True):
            sample["cells"].append((text, mark))
    return Listing(samples, [material.column_names[position] for position in shown])


def _sample(material: Material, row: int) -> dict[str, Any]:
    names = material.summary["classes"]
    label = material.codes[row]
    others = [code for code in np.argsort(-material.probabilities[row], kind="stable") if code != label]
    return {
        "id": material.ids[row],
        "label": names[label],
        "second": names[others[0]],
        "confidence": material.probabilities[row, label],
        "novelty": material.novelty[row],
        "image": None if material.images is None else charts.thumbnail(material.images[row]),
        "excerpts": [_excerpt(column[row]) for column in material.texts.values()],
        "cells": [],
    }


def _excerpt(text: str) -> str:
    if len(text) <= _EXCERPT_CHARACTERS:
        return text
    return f"{text[:_EXCERPT_CHARACTERS]}…"


def _are_unusual(profile: ColumnProfile, column: np.ndarray) -> np.ndarray:
    """Numbers beyond the sources' outer groups, and categories that are rare among the sources."""
    if not isinstance(profile, NumberProfile):
        return np.array([value != "" and value not in profile.values for value in column], bool)
    usual = profile.stand_ins()
    if profile.is_date or not len(usual):
        return np.zeros(len(column), bool)
    margin = 0.1 * usual.std() + 1e-6 * np.abs(usual).max()  # Half of an outer group lies beyond its mean.
    return np.asarray((column < usual[0] - margin) | (column > usual[-1] + margin))


def _texts(values: np.ndarray, whole_column: np.ndarray) -> list[str]:
    """A rare category may be a name or a remark, so it is not spelled out."""
    if values.dtype != object:
        return list(map(_number_text, values.tolist()))
    shown = {"", *common_categories(count_categories(whole_column))}
    return [value if value in shown else "(rare)" for value in values]


def _number_text(value: float) -> str:
    if np.isnan(value):
        return ""
    if 1e5 <= abs(value) < 1e15:
        return f"{value:.0f}"
    return f"{value:.5g}"
