"""A graph's inputs, and the way from them to the rows that a method takes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from wherry.data.schema import Kind, Schema
from wherry.export.graph import Graph, Value, hstack
from wherry.export.strings import category_codes, date_parts


def table_rows(graph: Graph, schema: Schema, categories: Sequence[Sequence[str]], dtype: DTypeLike) -> Value:
    """One input for each column, in the table's order. The rows are those of `Vocabulary.encode`."""
    forms: dict[Kind, tuple[DTypeLike, str]] = {
        Kind.NUMBER: (dtype, "A number. NaN is a missing value."),
        Kind.CATEGORY: (str, "A category. The empty text is a missing value."),
        Kind.DATE: (str, "A date, as 2024-12-31 or 2024-12-31 13:45. The empty text is a missing value."),
    }
    inputs = {
        name: graph.input(name, forms[kind][0], [1], forms[kind][1])
        for name, kind in schema.kinds.items()
        if kind in forms
    }
    numbers = [inputs[name] for name in schema.named(Kind.NUMBER)]
    columns = []
    if numbers:
        columns = [hstack(numbers).astype(np.float64)]
    for name, date in schema.dates.items():
        parts = date_parts(inputs[name], name)
        columns += [parts[part] for part in date.parts]
    columns += [category_codes(inputs[name], keys) for name, keys in zip(schema.categories, categories, strict=True)]
    return hstack(columns)
