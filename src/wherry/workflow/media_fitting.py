"""Learning the encoders of a table's columns of texts and images."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wherry.core.errors import InputError, listed
from wherry.core.table_settings import TableSettings
from wherry.data.domain import Domain
from wherry.data.media import MAX_CHARACTERS
from wherry.data.table import name_key
from wherry.runtime.progress import track
from wherry.tabular.projections import Sample, Scoring, fit_components
from wherry.text.choice import INSTALL, encoder_name
from wherry.text.ngrams import NgramVocabulary
from wherry.workflow.media_encoder import ColumnEncoder, EmbedImages, MediaEncoder, costs

_SOURCE_COST = 10_000_000  # In characters, as `costs` counts them.
_TARGET_COST = 3_000_000
_MIN_ROWS_PER_CLASS = 20
_MAX_NGRAMS = 100_000
_MAX_WEIGHTS = 1_000_000  # N-grams times classes.
_MIN_EVIDENCE = 3.0  # In standard errors.
_COMPONENTS_ALONE = 32
_COMPONENTS_BESIDE_OTHERS = 8


@dataclass(frozen=True, eq=False)
class _Learnt:
    rows: dict[Domain, np.ndarray]  # Of each source, those in the sample.
    places: dict[Domain, np.ndarray]  # Where in the sample they are.
    ngrams: NgramVocabulary | None
    sample: Sample
    scoring: Scoring


def fit_media(
    sources: Sequence[Domain], target: Domain | None, settings: TableSettings, embed: EmbedImages, notes: list[str]
) -> MediaEncoder:
    """`target` is None for a method that must not see it. A column that says nothing is left out, unless named."""
    domains = list(filter(None, [*sources, target]))
    names = list(dict.fromkeys(name for domain in domains for name in domain.media.columns))
    for domain in domains:
        if list(domain.media.columns) != names:
            raise InputError(f"{domain.name} is no table with the texts or images of {listed(names)}, as others are.")
    encoder = MediaEncoder(encoder_name(settings.text_encoder))
    learnt = {name: _learn(name, sources, target, encoder, embed) for name in names}
    telling = [name for name in names if learnt[name].scoring.evidence() > _MIN_EVIDENCE]
    first = sources[0]
    has_others = bool(first.X.size or (first.categories is not None and first.categories.size))
    named = set(map(name_key, settings.named_columns()))
    used = [name for name in names if name in telling or name_key(name) in named]
    if not used and not has_others:
        used = names
    for name in used:
        n_components = _COMPONENTS_ALONE
        if has_others or len(used) > 1:
            n_components = _COMPONENTS_BESIDE_OTHERS * (name in telling)
        _add_column(encoder, name, learnt[name], n_components)

    unused = [name for name in names if name not in used]
    if unused:
        notes.append(
            f"Free text that is not used, since it says nothing of the sources' classes: {listed(unused)}. "
            "To use it all the same, give --text-column."
        )
    if any(column.ngrams for column in encoder.columns):
        notes.append(_encoder_note(encoder, settings))
    else:
        encoder.text_encoder = None
        encoder.checksum = None
    return encoder


def _learn(
    name: str, sources: Sequence[Domain], target: Domain | None, encoder: MediaEncoder, embed: EmbedImages
) -> _Learnt:
    values = np.concatenate([source.media.columns[name] for source in sources])
    classes, y = np.unique(np.concatenate([np.asarray(source.y) for source in sources]), return_inverse=True)
    if len(classes) < 2:
        raise InputError("The sources hold only one class. Give labelled rows of at least two.")
    domain = np.repeat(np.arange(len(sources)), list(map(len, sources)))
    row_in_domain = np.concatenate([np.arange(len(source)) for source in sources])
    chosen = _sampled(values, y, _SOURCE_COST)
    values = values[chosen]
    if target is not None:
        unlabelled = target.media.columns[name]
        sampled = _sampled(unlabelled, np.zeros(len(target), int), _TARGET_COST)
        values = np.r_[values, unlabelled[sampled]]

    ngrams = None
    if name in sources[0].media.texts:
        size = min(_MAX_NGRAMS, _MAX_WEIGHTS // len(classes))
        with track(f"Counting the n-grams of {name!r}"):
            ngrams = NgramVocabulary.of([text[:MAX_CHARACTERS] for text in values], size)
    sample = Sample(encoder.views(values, ngrams, embed, repr(name), []), y[chosen], domain[chosen])
    with track(f"Learning from {name!r}"):
        scoring = Scoring(sample)
    places = {source: np.flatnonzero(sample.domain == code) for code, source in enumerate(sources)}
    rows = {source: row_in_domain[chosen[own]] for source, own in places.items()}
    return _Learnt(rows, places, ngrams, sample, scoring)


def _sampled(values: np.ndarray, y: np.ndarray, budget: int) -> np.ndarray:
    """Positions of as many cells as the budget allows, and of some of each class, in an order set by their content."""
    hashes = np.array([zlib.crc32(value.encode(errors="replace")) for value in values])
    order = np.lexsort([y, hashes])
    is_kept = costs(values)[order].cumsum() <= budget
    for code in np.unique(y):
        members = np.flatnonzero(y[order] == code)
        is_kept[members[:_MIN_ROWS_PER_CLASS]] = True
    return np.asarray(order[is_kept])


def _add_column(encoder: MediaEncoder, name: str, learnt: _Learnt, n_components: int) -> None:
    with track(f"Adapting {name!r}"):
        scores = learnt.scoring.projections()
        components = fit_components(learnt.sample.views[-1], n_components)
    encoder.columns.append(ColumnEncoder(name, learnt.ngrams, scores, components))
    held_out = np.hstack(learnt.scoring.held_out)
    for source, rows in learnt.rows.items():
        encoder.held_out[source, name] = (rows, held_out[learnt.places[source]])


def _encoder_note(encoder: MediaEncoder, settings: TableSettings) -> str:
    ngrams = "Text is read as word and character n-grams"
    if encoder.text_encoder:
        return f"{ngrams}, and by the sentence encoder {encoder.text_encoder} (checksum {str(encoder.checksum)[:8]})."
    if settings.text_encoder:
        return f"{ngrams}."
    return f"{ngrams}. A sentence encoder beside them is usually more accurate, and needs further packages. {INSTALL}"
