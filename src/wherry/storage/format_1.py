"""From a model of format 1, as wherry 0.1.0 wrote it, to today's format. No other code knows format 1.

It works on plain dicts, lists and arrays, and imports nothing of wherry, so that no renaming in the code can change
how an old file is read. When today's format changes, add a step here. The files in tests/formats/1 check them all.

A tree of format 1 holds `method`. Unless an estimator's own `save` wrote it, it also holds `inputs` and `profile`.
"""

from typing import Any

import numpy as np

Tree = dict[str, Any]

_APPROACHES = {
    "too small": "small-target",
    "cannot be told": "no-shift",
    "only smoothed": "smoothed",
    "aligned in part": "partly-aligned",
    "were aligned": "aligned",
}


def upgrade(tree: Tree) -> Tree:
    """Today's tree for one of format 1, which is changed in place."""
    if "method" not in tree:  # A checkpoint of a training run, which is the same in both formats.
        return tree
    _upgrade_method(tree["method"])
    if "inputs" in tree:
        _upgrade_inputs(tree["inputs"])
    tree["baseline"] = {"profile": tree.pop("profile", None), "columns": None}  # It knew no single columns.
    return tree


def _upgrade_method(method: Tree) -> None:
    _rename_stage_fields(method["fitted"])
    if method["name"] == "auto":
        _upgrade_auto(method["fitted"], len(method["classes"]))
    blueprint = method["fitted"].get("blueprint")  # Only a deep method has one.
    if blueprint and blueprint["format"]:
        _keep_pixel_range(blueprint["format"])
        _keep_pixel_range(method["settings"])


def _rename_stage_fields(value: Any) -> None:
    """Wherever stages lie, in lists and within each other."""
    if isinstance(value, dict):
        if value.get("kind") == "softmax":
            value["inverse_temperature"] = value.pop("sharpness")
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            _rename_stage_fields(item)


def _upgrade_auto(fitted: Tree, n_classes: int) -> None:
    """It took filled tables only, and kept its findings as sentences."""
    findings = fitted.pop("findings")
    estimate = None
    if "estimated_accuracy" in findings:
        low, high = findings["estimated_accuracy_interval"]
        estimate = {"accuracy": findings["estimated_accuracy"], "low": low, "high": high}
    sentence = findings.get("approach", "")
    fitted["assessment"] = {
        "approach": next((name for words, name in _APPROACHES.items() if words in sentence), "no-target"),
        "source_accuracy": findings["source_accuracy"],
        "sources": [_source_verdict(source) for source in findings["sources"]],
        "votes": {"aligned kernels": findings["boldness"]} if findings.get("boldness") else {},
        "estimate": estimate,
        "changed_share": findings.get("changed_share"),
        "doubts": [{"kind": "recorded", "details": {"text": text}} for text in findings.get("doubts", [])],
    }
    fitted |= {"class_weights": np.ones(n_classes), "vectors": [], "novelty": []}
    fitted |= {"columns": None, "schema": None, "vocabulary": None}


def _source_verdict(source: Tree) -> Tree:
    harm = None
    if "left_out" in source:
        harm = "unrelated"
        if "agrees with no other" not in source["left_out"]:
            harm = "random-labels"
    return {"harm": harm, "agreement": source.get("agreement")}


def _upgrade_inputs(inputs: Tree) -> None:
    inputs["vocabulary"] = None
    inputs["media"] = None
    inputs.setdefault("recipe", None)  # The earliest files have none.
    layout = inputs.pop("layout")
    inputs["schema"] = layout and _schema(layout)
    if inputs["images"]:
        _keep_pixel_range(inputs["images"])
        inputs["images"]["crop_mode"] = "center"  # Whatever the backbone's own.


def _schema(layout: Tree) -> Tree:
    """Dates were ids or categories, and the category 1,000 was the same as 1."""
    kinds = {"features": "number", "categories": "category", "ids": "id"}
    columns = [[name, kind] for part, kind in kinds.items() for name in layout[part] if name]
    return {"columns": columns, "dates": [], "reads_thousands": False}


def _keep_pixel_range(settings: Tree) -> None:
    """The model learnt from images that were scaled by their type's whole range, so new ones must be scaled so too."""
    settings["pixel_range"] = "full"
