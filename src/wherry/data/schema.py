"""The schema: the kind of each column. It is inferred once, saved with the model, and only read from then on."""

from dataclasses import asdict, dataclass, field
from enum import StrEnum
from functools import cached_property

from wherry.storage.model_file import State


class Kind(StrEnum):
    ID = "id"
    NUMBER = "number"
    CATEGORY = "category"
    DATE = "date"
    TEXT = "text"
    IMAGE = "image"
    IGNORED = "ignored"


FEATURE_KINDS = frozenset({Kind.NUMBER, Kind.CATEGORY, Kind.DATE, Kind.TEXT, Kind.IMAGE})


@dataclass(frozen=True)
class DateFeatures:
    parts: list[str]  # Such as month and weekday.
    order: str | None  # dmy or mdy, for dates that can be read both ways.


@dataclass(frozen=True)
class Schema:
    kinds: dict[str, Kind]  # Of every column but the label and the domain.
    dates: dict[str, DateFeatures] = field(default_factory=dict)
    reads_thousands: bool = True  # Whether the category 1,000 is a thousand. Models of format 1 took it for 1.

    def named(self, kind: Kind) -> list[str]:
        return [name for name, own in self.kinds.items() if own is kind]

    @cached_property
    def numbers(self) -> list[str]:
        """The names of the columns of a domain's `X`: the number columns, and then the features of the dates."""
        parts = [f"{name} ({part})" for name, date in self.dates.items() for part in date.parts]
        return [*self.named(Kind.NUMBER), *parts]

    @cached_property
    def categories(self) -> list[str]:
        """The names of the columns of a domain's `categories`."""
        return self.named(Kind.CATEGORY)

    def to_state(self) -> State:
        # Lists, since a column may have any name, and their order matters.
        return {
            "columns": [[name, kind.value] for name, kind in self.kinds.items()],
            "dates": [[name, asdict(date)] for name, date in self.dates.items()],
            "reads_thousands": self.reads_thousands,
        }

    @classmethod
    def from_state(cls, state: State) -> Schema:
        kinds = {name: Kind(kind) for name, kind in state["columns"]}
        dates = {name: DateFeatures(**date) for name, date in state["dates"]}
        return cls(kinds, dates, state["reads_thousands"])
