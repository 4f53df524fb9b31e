"""Target labels that no source has: new classes, or typing slips."""

from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

import numpy as np

from wherry.core.errors import InputError, listed
from wherry.data.classes import encode, find_classes, loose_key
from wherry.data.domain import Domain
from wherry.workflow.label_files import Entry

MAX_NEW_CLASSES = 50
_MIN_SIMILARITY = 0.85  # For more than one slip in a long name.
_MIN_LETTERS = 2  # Any two names of one letter are one slip apart.


def with_new_classes(classes: np.ndarray, entries: Sequence[Entry], confirmed: Sequence[Any]) -> np.ndarray:
    """`classes`, and after them those that only the entries have. `confirmed` ones are no slips."""
    names = np.array([entry.label for entry in entries], object)
    is_new = encode(names, classes) < 0
    if not is_new.any():
        return classes
    spellings = Counter(names[is_new].tolist())
    n_new = len(set(map(loose_key, spellings)))
    if n_new > MAX_NEW_CLASSES:
        raise InputError(
            f"--labels holds {n_new:,} labels that no source has, such as {listed(spellings, 3)}. wherry learns up "
            f"to {MAX_NEW_CLASSES} new classes. The sources' classes are {listed(classes)}."
        )
    # The commonest spelling of each class comes first, and is kept.
    kept = {loose_key(name): name for name, _ in reversed(spellings.most_common())}
    new = find_classes(
        [Domain("--labels", np.empty(n_new), np.array(list(kept.values()), object))], [], are_declared=True
    )
    codes = encode(names, new)
    counts = np.bincount(codes[is_new], minlength=len(new))
    doubtful = sorted(set(range(len(new))) - set(encode(np.array(confirmed, object), new).tolist()))
    for code in doubtful:
        commoner = new[counts > counts[code]]
        meant = [name for name in (*classes, *commoner) if _is_slip(loose_key(new[code]), loose_key(name))]
        if meant:
            entry = entries[int(np.argmax(is_new & (codes == code)))]
            raise InputError(
                f"{entry.place}: did you mean {listed(meant[:1])} by {listed([entry.label])}? "
                "Correct it or, if it is a class of its own, name it with --new-class."
            )
    if is_new.all() and len(doubtful) > 1:
        raise InputError(
            f"The labels of --labels are {listed(new)}, and the sources' classes are {listed(classes)}. "
            "Use the sources' names or, if all are new classes, name each with --new-class."
        )
    both = [*classes.tolist(), *new.tolist()]
    if classes.dtype.kind != new.dtype.kind:
        both = list(map(str, both))
    return np.array(both)


def _is_slip(typed: str, name: str) -> bool:
    """Whether `typed` is `name` cut short, with other punctuation, or with a letter or two wrong."""
    typed_letters = "".join(filter(str.isalpha, typed))
    letters = "".join(filter(str.isalpha, name))
    if "".join(filter(str.isalnum, typed)) == "".join(filter(str.isalnum, name)):
        return True
    if typed_letters == letters or len(letters) < _MIN_LETTERS:  # Such as type 3 beside type 2.
        return False
    is_similar = SequenceMatcher(None, typed, name).ratio() >= _MIN_SIMILARITY
    return name.startswith(typed) or is_similar or _is_one_edit(typed, name)


def _is_one_edit(first: str, second: str) -> bool:
    """One character added, dropped or replaced, or two neighbours swapped."""
    start = next((index for index, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), None)
    if start is None:
        return abs(len(first) - len(second)) == 1
    a = first[start:]
    b = second[start:]
    return a[1:] in (b, b[1:]) or a == b[1:] or a[:2][::-1] + a[2:] == b
