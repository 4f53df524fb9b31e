"""One set of classes from the spellings of several files."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from wherry.core.errors import InputError, listed
from wherry.data.domain import Domain

MISSING = -1
UNKNOWN = -2
MAX_CLASSES = 10_000
_NO_BREAK_SPACE = "\u00a0"  # It comes with pasted text, and looks like a space.
_WHOLE_NUMBER = re.compile(r"([+-]?(?:0|[1-9]\d*))(?:[.,]0+)?")
_FRACTION = re.compile(r"-?\d*[.,]\d+(e-?\d+)?")
# What stands around and within an amount, as in $1,234.50 or 5.2 kg.
_UNITS = re.compile(r"^([$€£¥₹]|[A-Z]{3} (?=.*\.)) ?| ?[%$€£]$| [^\W\d]{1,3}$|,(?=\d{3}[.,])")
_SPLIT = re.compile(r"(?i)train(ing)?|val(id(ation)?)?|test(ing)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+")
_ROUND_THOUSAND = re.compile(r"[+-]?[1-9]\d{0,2}[.,]000")
# These say that nobody has labelled the row, even where a source has such a class.
_NO_ANSWERS = frozenset({"?", "unknown", "unlabelled", "unlabeled", "tbd", "todo"})
_PLACEHOLDERS = _NO_ANSWERS | {"-", "--", "-1", "na", "n/a", "nan", "none", "null", "unk", "tbc", "not labelled"}
_TRUTH_VALUES = {"false": "0", "true": "1"}
_MAX_NUMERIC_CLASSES = 20  # More numbers than this are classes only if they look like codes.
_MIN_ROWS_PER_CODE = 10


def class_key(label: Any) -> str:
    """As `_spelling`, and equal for 0.5 and 0,5. 1,000 and 1.000 stay as they are: they need not be 1."""
    if isinstance(label, str) and _ROUND_THOUSAND.fullmatch(label.strip()):
        return label.strip()
    text = _spelling(label).replace(_NO_BREAK_SPACE, " ")
    if not _FRACTION.fullmatch(text):
        return text
    return text.replace(",", ".")


def _folded(key: str) -> str:
    """Equal for spellings that are one class unless a single source uses both: Cat and cat, True and 1."""
    folded = category_key(key)
    return _TRUTH_VALUES.get(folded, folded)


def category_key(value: Any) -> str:
    """For categories and domains, whose letter case never counts. Model files hold these keys."""
    if isinstance(value, str) and _THOUSANDS.fullmatch(value.strip()):
        value = value.replace(",", "")
    return loose_key(value).replace(_NO_BREAK_SPACE, " ")


def loose_key(value: Any) -> str:
    return _spelling(value).casefold()


def _spelling(label: Any) -> str:
    """Equal for 1, 1.0 and +1, and without outer spaces; 001 is a name of its own. Empty for no label."""
    if label is None or (not isinstance(label, str) and str(label) in ("nan", "<NA>", "NaT")):
        return ""
    text = unicodedata.normalize("NFC", str(label).strip())  # macOS stores folder names decomposed.
    number = _WHOLE_NUMBER.fullmatch(text)
    if number:
        return str(int(number[1]))
    return text


def _distinct(y: np.ndarray) -> list[Any]:
    """In the order in which they come, but spellings with plain spaces first."""
    return sorted(dict.fromkeys(y.tolist()), key=lambda label: _NO_BREAK_SPACE in str(label))


def find_classes(sources: Sequence[Domain], notes: list[str], *, are_declared: bool = False) -> np.ndarray:
    """Each class as the first source that has it spells it.

    Names that differ only in letter case are one class, unless a single source uses both, as an alphabet does.
    Labels that look like measurements are refused, unless they `are_declared` to be categories.
    """
    spellings: dict[str, Any] = {}
    variants: dict[str, dict[str, None]] = defaultdict(dict)
    distinguished: set[str] = set()
    owned: list[set[str]] = []
    for source in sources:
        own: dict[str, Any] = {}
        if source.y is not None:
            for label in reversed(_distinct(source.y)):
                key = class_key(label)
                if key:
                    own[key] = label
        if not own:
            raise InputError(f"The source {source.name} has no labels. {_where_labels_go(source)}")
        _require_classes(source, own)
        seen: set[str] = set()
        for key, label in own.items():
            spellings.setdefault(key, label)
            folded = _folded(key)
            variants[folded][key] = None
            if folded in seen:
                distinguished.add(folded)
            seen.add(folded)
        owned.append(seen)
    if not are_declared:
        _refuse_measurements(sources)
    notes += _doubts(sources, owned)
    for folded, keys in variants.items():
        if len(keys) > 1 and folded in distinguished:
            notes.append(f"{listed(keys)} are separate classes, since one source has both. If not meant, respell them.")
        elif len(keys) > 1:
            notes.append(f"{listed(keys)} differ only in spelling, and are taken as one class.")
            for key in list(keys)[1:]:
                del spellings[key]
    return _as_array(spellings.values())


def _doubts(sources: Sequence[Domain], owned: list[set[str]]) -> list[str]:
    counts = Counter(key for keys in owned for key in keys)
    doubts = [
        f"{source.name} shares none of its classes with another source: {listed(sorted(keys))}. Check their spelling."
        for source, keys in list(zip(sources, owned, strict=True))[1:]
        if all(counts[key] == 1 for key in keys)
    ]
    alike = defaultdict(list)
    for key in sorted(counts):
        alike[unicodedata.normalize("NFKC", key).rstrip(".,;:")].append(key)
    doubts += [
        f"{listed(keys)} are separate classes. If not meant, respell them." for keys in alike.values() if keys[1:]
    ]
    odd = sorted(counts.keys() & _PLACEHOLDERS - {"-1", "-", "none"})
    if odd:
        doubts.append(f"Taken as classes: {listed(odd)}. If they mean no label, leave those source cells empty.")
    return doubts


def _where_labels_go(source: Domain) -> str:
    if source.is_images:
        return "A folder needs one subfolder per class, and a list a label after each path."
    if source.categories is not None:
        return "Its label column is empty."
    return (
        source.label_hint
        or "An npz or mat file needs y, a.npy needs a_labels.npy beside it, and an array comes as a pair (X, y)."
    )


def _require_classes(source: Domain, keys: dict[str, Any]) -> None:
    if source.is_images and all(_SPLIT.fullmatch(key) for key in keys):
        raise InputError(
            f"The labels of {source.name} are {listed(keys)}, which are parts of a data set and not classes. "
            "Give each folder that holds the classes' folders as a source."
        )
    if len(keys) > MAX_CLASSES:
        raise InputError(
            f"{source.name} has {len(keys):,} different labels in {len(source):,} rows, such as {listed(keys, 3)}. "
            f"wherry predicts classes (up to {MAX_CLASSES:,}), not measurements or ids. Check --label-column."
        )


def _refuse_measurements(sources: Sequence[Domain]) -> None:
    counts: Counter[str] = Counter()
    for source in sources:
        for label, count in Counter(np.asarray(source.y).tolist()).items():
            counts[_UNITS.sub("", class_key(label))] += count
    numbers = {key: count for key, count in counts.items() if _WHOLE_NUMBER.fullmatch(key) or _FRACTION.fullmatch(key)}
    if len(numbers) <= max(_MAX_NUMERIC_CLASSES, 0.9 * len(counts)) or any(source.is_images for source in sources):
        return
    values = np.array([float(key.replace(",", ".")) for key in numbers])
    sizes = np.array(list(numbers.values()))
    are_indexes = -1 <= values.min() <= 5 and values.max() < 3 * len(values)
    are_scattered = sizes.min() <= 2 and np.median(sizes) < _MIN_ROWS_PER_CODE
    has_fractions = np.mean(values % 1 > 0) > 0.25
    if has_fractions or (are_scattered and not are_indexes):
        raise InputError(
            f"The labels of {listed(source.name for source in sources)} are {len(values):,} different numbers from "
            f"{values.min():g} to {values.max():g}. That is regression: wherry predicts classes, not measurements. "
            "Cut them into ranges, or check --label-column. If they are classes, give --category-column for them."
        )


def _as_array(labels: Iterable[Any]) -> np.ndarray:
    labels = [int(label) if isinstance(label, float) and label.is_integer() else label for label in labels]
    if all(isinstance(label, int) for label in labels):
        return np.array(sorted(labels))
    return np.array(sorted(str(label).strip() for label in labels))


def encode(y: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each label's position in `classes`; MISSING for none or a placeholder such as "?"; else UNKNOWN."""
    exact = {class_key(name): code for code, name in enumerate(classes.tolist())}
    folded = dict.fromkeys(["", *_PLACEHOLDERS], MISSING) | {_folded(key): code for key, code in exact.items()}
    labels = y.tolist()
    codes = {}
    for label in dict.fromkeys(labels):
        key = class_key(label)
        codes[label] = exact.get(key, folded.get(_folded(key), UNKNOWN))
    return np.array([codes[label] for label in labels], np.intp)


def are_fillers(y: np.ndarray) -> np.ndarray:
    """Which of a target's labels only fill the column: a word such as Unknown, or one placeholder in every row."""
    labels = y.tolist()
    keys = {label: loose_key(label) for label in dict.fromkeys(labels)}
    filled = set(keys.values()) - {""}
    if len(filled) == 1:
        fillers = _PLACEHOLDERS
    else:
        fillers = _NO_ANSWERS
    return np.array([keys[label] in fillers for label in labels], bool)


def recode(codes: np.ndarray, classes: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """From positions in `classes` to those in `kept`, which lacks a class whose images were all unreadable."""
    return np.where(codes < 0, codes, encode(classes, kept)[codes.clip(0)])
