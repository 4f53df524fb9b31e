"""report.html: one page that needs no network and runs no script."""

import math
from functools import cache
from importlib.resources import files

import jinja2

from wherry.core.errors import listed
from wherry.report import charts, classes, columns, domains, samples, verdict
from wherry.report.material import Material


def render(material: Material) -> str:
    summary = material.summary
    every_domain = [*material.sources, material.target]
    new_class = [check["message"] for check in summary["checks"] if check["kind"] == "new-class"]
    shifted = []
    if material.columns and material.cells:
        shifted = columns.shifted_columns(material.columns, material.cells)
    return _template().render(
        summary=summary,
        outcome=verdict.outcome(summary),
        new_class=new_class,
        checks=[line for line in verdict.checks(summary) if line not in new_class],
        holds_values=material.cells is not None,
        text_columns=list(material.texts),
        holds_images=material.images is not None,
        estimated=classes.estimated_bars(summary),
        measured=classes.measured_bars(material),
        classes=classes.by_class(material),
        comparison=material.columns,
        shifted=shifted,
        names=[sample.name for sample in every_domain],
        maps=domains.maps(every_domain),
        uncertain=samples.least_certain(material),
        novel=samples.most_novel(material),
        distances=domains.distances(every_domain),
        curves=charts.curves(summary["diagnostics"]),
        confusion=classes.confusion(material),
    )


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters |= {"percent": _percent, "listed": listed, "thousands": "{:,}".format}
    return environment.from_string(files("wherry.report").joinpath("page.html").read_text("utf-8"))


def _percent(share: float | None, digits: int = 0) -> str:
    if share is None or math.isnan(share):
        return "–"
    return f"{share:.{digits}%}"
