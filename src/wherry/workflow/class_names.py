"""From the names of the classes to the vectors that `auto` takes for them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from wherry.core.errors import InputError
from wherry.data.classes import encode
from wherry.data.domain import Domain
from wherry.workflow.inputs import Inputs


def class_vectors(
    sources: Sequence[Domain], classes: np.ndarray, inputs: Inputs, notes: list[str]
) -> dict[Any, np.ndarray] | None:
    """A vector for each class: those that came with the sources' features, or else from the backbone in use."""
    stored = {name: vector for source in sources for name, vector in (source.class_vectors or {}).items()}
    by_code = dict(zip(encode(np.array(list(stored)), classes).tolist(), stored.values(), strict=True))
    if all(code in by_code for code in range(len(classes))):
        return {name: by_code[code] for code, name in enumerate(classes.tolist())}
    if not all(source.is_images or source.recipe for source in sources):
        return None
    return _embedded(classes.tolist(), inputs, notes)


def with_class_vectors(domain: Domain, inputs: Inputs, notes: list[str]) -> Domain:
    """For features that will be used without their backbone."""
    if domain.y is None:
        return domain
    names = [str(label) for label in dict.fromkeys(domain.y.tolist()) if label is not None]
    return replace(domain, class_vectors=_embedded(names, inputs, notes))


def _embedded(names: list[Any], inputs: Inputs, notes: list[str]) -> dict[Any, np.ndarray] | None:
    if inputs.image_encoder is None or not names:
        return None
    try:
        vectors = inputs.image_encoder.class_vectors([str(name) for name in names])
    except InputError as error:  # The names are a help, and the run is sound without them.
        notes.append(f"The class names are not used. {error}")
        return None
    if vectors is None:
        return None
    return dict(zip(names, vectors, strict=True))
