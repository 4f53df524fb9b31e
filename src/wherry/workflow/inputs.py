"""What a model expects of its input, and the way from such an input to the rows that its method takes."""

import math
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wherry.core.errors import InputError, listed
from wherry.core.image_settings import ImageSettings
from wherry.core.table_settings import TableSettings
from wherry.data.domain import Domain
from wherry.data.media import Media
from wherry.data.pixels import fault_of
from wherry.data.schema import Kind, Schema
from wherry.data.table_codes import Columns, Vocabulary
from wherry.data.table_imputer import ImputingEncoder
from wherry.frozen.image_recipe import ImageRecipe, recipes_agree
from wherry.runtime import processes
from wherry.runtime.prefetch import prefetch
from wherry.runtime.progress import track
from wherry.storage.model_file import State

if TYPE_CHECKING:
    from wherry.base.estimator import Adapter
    from wherry.deep.embedding import ImageEncoder
    from wherry.frozen.encoder import Embedded
    from wherry.workflow.media_encoder import MediaEncoder


@dataclass(frozen=True, eq=False)
class Rows:
    """A domain's readable samples, as a method takes them."""

    domain: Domain
    X: Any
    errors: dict[int, str] = field(default_factory=dict)  # Why each unreadable sample is so, by its position.
    decisions: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if len(self.errors) == len(self.domain):
            raise InputError(f"No image of {self.domain.name} can be read. {self.domain.X[0]}: {self.errors[0]}.")

    @property
    def notes(self) -> list[str]:
        shown = listed((f"{item['path']}: {item['reason']}" for item in self.skipped), 3)
        if not shown:
            return list(self.decisions)
        return [*self.decisions, f"Unreadable images, skipped: {shown}."]

    @property
    def readable(self) -> np.ndarray:
        return ~np.isin(np.arange(len(self.domain)), list(self.errors))

    @property
    def labels(self) -> np.ndarray:
        return np.asarray(self.domain.y)[self.readable]

    @property
    def skipped(self) -> list[dict[str, str]]:
        return [{"path": str(self.domain.X[row]), "reason": reason} for row, reason in self.errors.items()]


@dataclass(eq=False)
class Inputs:
    width: int | None = None  # Of a row of features, once known.
    tables: TableSettings = field(default_factory=TableSettings)
    schema: Schema | None = None
    imputer: ImputingEncoder | None = None  # For a method that takes only numbers. None if no source was a table.
    vocabulary: Vocabulary | None = None  # In its place, for a method that takes missing values and categories.
    media: MediaEncoder | None = None  # For a table's columns of texts and images, if any is used.
    images: ImageSettings | None = None  # None if the model never saw image files.
    checksum: str | None = None  # Of the backbone's weights.
    recipe: str | None = None  # Of the frozen features, whether they were made here or came from `embed`.
    keeps_images: bool = False  # The method takes images themselves, and not their frozen features.
    device: str = "auto"
    notes: list[str] = field(default_factory=list)  # What `settle` decided for the user.
    _image_encoder: ImageEncoder | None = field(default=None, repr=False)

    @property
    def image_encoder(self) -> ImageEncoder | None:
        """None until images have been embedded."""
        return self._image_encoder

    def settle(
        self, domains: Sequence[Domain], estimator: Adapter, images: ImageSettings, harmful: Sequence[Domain] = ()
    ) -> None:
        """Decide how these domains, of which the last is the target, reach this method.

        The encoders of texts and images do not learn from the `harmful` sources.
        """
        self.keeps_images = estimator.takes_images and all(d.is_images or d.is_pixels for d in domains)
        if self.keeps_images:
            return
        if any(domain.is_images for domain in domains):
            self.images = images.for_method(estimator)
            # Images are embedded as the files from `embed` beside them were.
            recipe = ImageRecipe.parse(next((domain.recipe for domain in domains if domain.recipe), None))
            if recipe:
                self.images = recipe.complete(self.images)
        if any(domain.media.columns for domain in domains):
            if any(domain.media.images for domain in domains):
                self.images = images.for_method(estimator)
            self._fit_media([domain for domain in domains if domain not in harmful], estimator)
        # svmlight files state no width, so among them the largest counts.
        matrices = [domain for domain in domains if not domain.is_images]
        stated = [_width(domain.X) for domain in matrices if not domain.open_ended]
        if stated:
            self.width = stated[0]
        else:
            self.width = max((_width(domain.X) for domain in matrices), default=None)
        tables = [source for source in domains[:-1] if source.categories is not None]
        if tables:
            encoder: ImputingEncoder | Vocabulary
            if estimator.takes_missing_values:
                encoder = self.vocabulary = Vocabulary.of(tables)
            else:
                encoder = self.imputer = ImputingEncoder.of(tables)
            self.width = encoder.width + len(self._media_names)
            if not tables[0].X.shape[1] and not any(encoder.categories) and not self.media:
                raise InputError(
                    "The sources have no features: each value of their categories is too rare to learn from."
                )

    def _fit_media(self, domains: Sequence[Domain], estimator: Adapter) -> None:
        from wherry.workflow.media_fitting import fit_media

        target = None
        if estimator.adapts:
            target = domains[-1]
        media = fit_media(domains[:-1], target, self.tables, self._embed, self.notes)
        if media.columns:
            self.media = media
        else:
            self.media = None
        if self.schema:
            unused = set(domains[0].media.columns) - {column.name for column in media.columns}
            self.schema = replace(self.schema, kinds=self.schema.kinds | dict.fromkeys(unused, Kind.IGNORED))

    @property
    def _media_names(self) -> list[str]:
        if not self.media:
            return []
        return self.media.feature_names

    @property
    def columns(self) -> Columns | None:
        """What a row holds, for a method that takes categories."""
        if self.vocabulary is None:
            return None
        columns = self.vocabulary.columns(self.schema)
        names = []
        if self.schema:
            names = [*self._media_names, *columns.names]
        return replace(columns, names=names, has_scores=self.media is not None)

    def rows(self, domain: Domain) -> Rows:
        if self.keeps_images:
            if domain.is_images:
                return _screened(domain)
            return Rows(domain, domain.X)
        if domain.is_images and not self.media:
            rows = self._embedded(domain)
        else:
            rows = self._with_media(domain)
        self.recipe = self.recipe or rows.domain.recipe
        if rows.domain.recipe and self.recipe and not recipes_agree(rows.domain.recipe, self.recipe):
            raise InputError(
                f"The features of {domain.name} are made with {rows.domain.recipe}, and the sources' with "
                f"{self.recipe}. Give all the same --backbone, --pooling and --image-size."
            )
        X = rows.X
        self.width = self.width or _width(rows.X)
        if domain.open_ended:
            X = X.copy()
            X.resize((len(domain), self.width))
        if _width(X) != self.width:
            raise InputError(
                f"{domain.name} has {_width(X):,} features, and the sources have {self.width:,}. "
                "Give every domain the same features, with one row per sample."
            )
        if X.ndim > 2:
            X = X.reshape(len(X), -1)
        return replace(rows, X=X)

    def _with_media(self, domain: Domain) -> Rows:
        """The features of texts and images come first, so that categories stay last."""
        if self.media is None:
            return self._encoded(replace(domain, media=Media()))
        notes: list[str] = []
        features = self.media.encode(domain, self._embed, notes)
        rows = self._encoded(self.media.narrowed(domain))
        return replace(rows, X=np.hstack([features, rows.X]), decisions=[*notes, *rows.decisions])

    def _encoded(self, domain: Domain) -> Rows:
        if domain.categories is None:
            if self.vocabulary and self.vocabulary.categories:
                raise InputError(f"{domain.name} is an array, but the sources have categories. Give it as a table.")
            return Rows(domain, domain.X)
        encoder = self.vocabulary or self.imputer
        if encoder:
            notes: list[str] = []
            return Rows(domain, encoder.encode(domain, self.schema, notes), decisions=notes)
        has_missing = np.isnan(domain.X).any(0)
        if domain.categories.size or has_missing.any():
            names = []
            if self.schema:
                names = [*compress(self.schema.numbers, has_missing), *self.schema.categories]
            place = ""
            if names:
                place = f" in {listed(names)}"
            raise InputError(
                f"{domain.name} has empty cells or categories{place}, and the sources were no tables that show how "
                "to read them. Fill it with numbers, or give the sources as tables."
            )
        return Rows(domain, domain.X)

    def _embedded(self, domain: Domain) -> Rows:
        if self.images is None:
            raise InputError(
                f"{domain.name} holds images, but the model was made from features. Give it such features."
            )
        features, errors = self._embed([Path(path) for path in domain.X], f"Embedding {domain.name}")
        assert self._image_encoder is not None
        return Rows(replace(domain, recipe=str(self._image_encoder.stated_recipe)), features, errors)

    def _embed(self, paths: list[Path], description: str) -> Embedded:
        from wherry.deep.embedding import ImageEncoder

        assert self.images is not None
        self._image_encoder = self._image_encoder or ImageEncoder(self.images, self.device, self.checksum)
        self.checksum = self._image_encoder.checksum
        return self._image_encoder.embed(paths, description)

    def to_state(self) -> State:
        # How one file was saved says nothing of tomorrow's, so only the roles of columns are kept.
        roles = {name: getattr(self.tables, name) for name in _ROLES}
        images = self.images and asdict(replace(self.images, backbone=self.images.frozen_backbone, precision="auto"))
        return {
            "width": self.width,
            "roles": roles,
            "schema": self.schema and self.schema.to_state(),
            "completion": self.imputer and asdict(self.imputer),
            "vocabulary": self.vocabulary and asdict(self.vocabulary),
            "media": self.media and self.media.to_state(),
            "images": images,
            "checksum": self.checksum,
            "recipe": self.recipe,
            "keeps_images": self.keeps_images,
        }

    @classmethod
    def from_state(cls, state: State) -> Inputs:
        return cls(
            width=state["width"],
            tables=TableSettings(**state["roles"]),
            schema=state["schema"] and Schema.from_state(state["schema"]),
            imputer=state["completion"] and ImputingEncoder(**state["completion"]),
            vocabulary=state["vocabulary"] and Vocabulary(**state["vocabulary"]),
            media=state["media"] and _media_encoder(state["media"]),
            images=state["images"] and ImageSettings(**state["images"]),
            checksum=state["checksum"],
            recipe=state["recipe"],
            keeps_images=state["keeps_images"],
        )

    def table_settings(self, given: TableSettings | None) -> TableSettings:
        """The roles that the model was made with, unless `given` sets them anew."""
        if given is None:
            return self._own_table_settings
        unset = TableSettings()
        kept = {name: getattr(self.tables, name) for name in _ROLES if getattr(given, name) == getattr(unset, name)}
        kept["ignore_column"] = (*self.tables.ignore_column, *given.ignore_column)
        return replace(given, **kept)

    @cached_property
    def _own_table_settings(self) -> TableSettings:
        return self.table_settings(TableSettings())


_ROLES = ("label_column", "id_column", "domain_column", "ignore_column", "shared_columns")


def _media_encoder(state: State) -> MediaEncoder:
    """Its module is imported only now, since a table of numbers has no use for sparse matrices."""
    from wherry.workflow.media_encoder import MediaEncoder

    return MediaEncoder.from_state(state)


def _screened(domain: Domain) -> Rows:
    """Find the unreadable images now, not in the middle of training."""
    rows = range(len(domain))[processes.rank() :: processes.process_count()]
    own: dict[int, str] = {}
    with track(f"Checking {domain.name}", len(rows)) as advance:
        checked = prefetch(fault_of, (domain.X[row] for row in rows), os.cpu_count() or 1, ahead=256)
        for row, error in zip(rows, checked, strict=True):
            if error:
                own[row] = error
            advance(1)
    errors = dict(sorted(pair for shard in processes.gather(own) for pair in shard.items()))
    return Rows(domain, np.delete(domain.X, list(errors)), errors)


def _width(X: Any) -> int:
    return int(math.prod(X.shape[1:]))
