"""The commands. Each imports its work when it runs, so that `--help` is quick."""

import gc
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, NoReturn

from cyclopts import App, CycloptsError, Group, Parameter

from wherry.bench.protocol import Protocol
from wherry.cli.startup import load_arrow_without_pandas
from wherry.core.errors import DriftError, InputError, WherryError
from wherry.core.image_settings import ImageSettings
from wherry.core.table_settings import TableSettings
from wherry.core.version import __version__
from wherry.core.wording import command_line
from wherry.registry import DEFAULT_METHOD, METHODS
from wherry.runtime import processes

app = App(
    name="wherry",
    help="Label data from a new place with what labelled data from other places teaches.",
    help_format="plaintext",
    version=__version__,
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)

Tables = Annotated[TableSettings, Parameter(name="*", group=Group("Tables", sort_key=1))]
Images = Annotated[ImageSettings, Parameter(name="*", group=Group("Images", sort_key=2))]
Assignments = Annotated[
    list[str] | None, Parameter(name="--set", help="NAME=VALUE, a setting of the method. Repeatable.")
]
Device = Annotated[str, Parameter(help="auto, cpu, cuda, cuda:N or mps. auto uses a CUDA GPU, for networks only.")]
Details = Annotated[bool, Parameter(help="Add each sample's novelty score and its probability of each class.")]
_METHOD_HELP = f"One of {', '.join(METHODS)}."
_TABLES = TableSettings()
_IMAGES = ImageSettings()
_PROTOCOL = Protocol()


@app.command(sort_key=1)
def label(
    *sources: str,
    target: str | None = None,
    out: Path,
    method: Annotated[str, Parameter(help=_METHOD_HELP)] = DEFAULT_METHOD,
    assignments: Assignments = None,
    metric: Literal["accuracy", "balanced-accuracy"] | None = None,
    class_share: list[str] | None = None,
    ask: int | None = None,
    labels: list[str] | None = None,
    new_class: list[str] | None = None,
    details: Details = False,
    seed: int = 0,
    device: Device = "auto",
    tables: Tables = _TABLES,
    images: Images = _IMAGES,
) -> None:
    """Label a target, and save a model for new samples.

    Parameters
    ----------
    sources
        Labelled files, or folders of images or texts, one per domain.
    target
        The file or folder to label.
    out
        The folder for predictions.csv, report.html, summary.json and model.safetensors.
    metric
        What the labels are chosen for. accuracy, unless given; balanced-accuracy counts each class the same.
    class_share
        CLASS=SHARE, such as yes=0.05, if you know that class's share of the target. Repeatable.
    ask
        Write so many samples to to_label.csv, for you to label: those that would help most.
    labels
        A table with the columns id and label, such as a filled-in to_label.csv, to learn from. Repeatable.
    new_class
        A label in that table that is a class of its own, though it looks like a slip for another. Repeatable.
    seed
        Fixes every random choice.
    """
    from wherry.cli.terminal import say
    from wherry.report.verdict import checks, column_kinds, outcome
    from wherry.workflow import labelling
    from wherry.workflow.to_label import FILE_NAME

    processes.join()
    settings = _settings(assignments)
    result = labelling.label(
        list(sources),
        target,
        out=out,
        method=method,
        settings=settings,
        metric=metric,
        class_shares=_class_shares(class_share),
        target_labels=labels,
        new_classes=new_class or (),
        ask=ask,
        details=details,
        seed=seed,
        device=device,
        tables=tables,
        images=images,
    )
    summary = result.summary
    say(f"Labelled {len(result):,} samples of {summary['target']['name']} with {summary['method']}.")
    say("\n".join([*column_kinds(summary), *outcome(summary), *(f"Check: {line}" for line in checks(summary))]))
    say(f"Wrote predictions.csv, report.html, summary.json and model.safetensors to {out}")
    if ask:
        worksheet = out / FILE_NAME
        say(f"Fill in the empty labels of {worksheet}, from the top. Then run this again with --labels {worksheet}")


@app.command(sort_key=2)
def predict(
    model: Path,
    samples: str,
    /,
    *,
    out: Path,
    details: Details = False,
    checks: Path | None = None,
    on_drift: Literal["warn", "fail"] = "warn",
    backbone: str | None = None,
    device: Device = "auto",
    tables: Tables = _TABLES,
) -> None:
    """Label new samples with a saved model.

    Parameters
    ----------
    model
        model.safetensors, or the folder that holds it.
    samples
        A file or folder, of the kind that the model was made from.
    out
        The CSV file to write.
    checks
        A JSON file for the drift check: which columns differ from the model's target, and how.
    on_drift
        With fail, drift ends the command with exit status 3, once the files are written.
    backbone
        The folder of the backbone's weights, if it has moved.
    """
    from wherry.cli.terminal import say
    from wherry.workflow.model import load

    loaded = load(model, device=device, backbone=backbone)
    count = loaded.label_into(out, samples, tables=tables, details=details, checks=checks, on_drift=on_drift)
    say(f"Wrote {count:,} rows to {out}")


@app.command(sort_key=3)
def export(model: Path, /, *, out: Path, float64: bool = False) -> None:
    """Write a saved model as one ONNX file, which runs without wherry.

    Parameters
    ----------
    model
        model.safetensors, or the folder that holds it.
    out
        The .onnx file to write.
    float64
        Take numbers as float64, for columns such as timestamps that float32 would round too much.
    """
    from wherry.cli.terminal import say
    from wherry.workflow.model import load

    load(model, device="cpu").export(out, float64=float64)
    say(f"Wrote {out}")


@app.command(sort_key=4)
def embed(folder: str, /, *, out: Path, device: Device = "auto", images: Images = _IMAGES) -> None:
    """Save the frozen features of images.

    Parameters
    ----------
    folder
        An image folder, or a list file.
    out
        The npz file to write, with X, ids and, if the images have labels, y.
    """
    from wherry.cli.terminal import say
    from wherry.workflow import embedding

    found = embedding.embed(folder, out=out, settings=images, device=device)
    say(f"Wrote {found.X.shape[1]:,} features for each of {len(found.X):,} images to {out}")


@app.command(sort_key=5)
def bench(
    *suites: str,
    data: Annotated[Path | None, Parameter(env_var="WHERRY_DATA")] = None,
    method: Annotated[list[str] | None, Parameter(help=f"{_METHOD_HELP} Repeatable.")] = None,
    assignments: Assignments = None,
    out: Path | None = None,
    download: bool = False,
    device: Device = "auto",
    protocol: Annotated[Protocol, Parameter(name="*", group=Group("Protocol", sort_key=1))] = _PROTOCOL,
    images: Images = _IMAGES,
) -> None:
    """Run a suite of tasks, and print the accuracies beside the published ones.

    Parameters
    ----------
    suites
        Such as office-caltech-surf or pacs, the groups tables, measurements, text and ten, or a folder of your own
        domains. An unknown name lists all.
    data
        The folder that holds the data sets.
    out
        A folder for the results and tables. A second run into it goes on where the first stopped.
    download
        Accept DomainNet's terms, which a run without this shows, and fetch it.
    """
    from wherry.bench import curves, measures, tables
    from wherry.bench.runner import Benchmark
    from wherry.cli.terminal import say

    if not suites:
        raise InputError("Name a suite, such as tables. An unknown name lists all.")
    data = data and data.expanduser()
    out = out and out.expanduser()
    processes.join()
    if out:
        processes.on_first(lambda: tables.require_own_tables(out))
    if method:
        methods = method
    elif protocol.labels:
        methods = ["auto"]
    else:
        methods = ["source-only", "meda", "auto"]
    settings = _settings(assignments)
    benchmark = Benchmark(methods=methods, settings=settings, protocol=protocol, images=images, device=device)
    groups = {name: benchmark.run(name, data, out, download=download) for name in suites}
    results = [scores for group in groups.values() for scores in group]
    say(tables.as_text(results))
    if len(results) > 1:
        say(f"\n{tables.aligned(measures.group_means(groups))}")
    if out and processes.is_first_process():
        tables.write_tables(results, out)
        measures.write_measures(groups, out)
        if protocol.labels:
            curves.write_curves(results, out)


@app.command(sort_key=6)
def demo(*, out: Path = Path("wherry-demo")) -> None:
    """Adapt from typeset digits to handwritten ones. Needs no download.

    Parameters
    ----------
    out
        The folder for the labels, the report, the summary and the model.
    """
    from wherry.bench.demo import run_demo
    from wherry.cli.terminal import say

    say(run_demo(out))


def _settings(assignments: Sequence[str] | None) -> dict[str, str]:
    for assignment in assignments or ():
        if "=" not in assignment:
            raise InputError(f"--set {assignment} has no value. Write --set NAME=VALUE.")
    return dict(assignment.split("=", 1) for assignment in assignments or ())


def _class_shares(assignments: Sequence[str] | None) -> dict[str, float] | None:
    shares = {}
    for assignment in assignments or ():
        name, _, share = assignment.rpartition("=")  # A class may be called <=50K.
        try:
            value = float(share.strip().removesuffix("%").replace(",", "."))
        except ValueError:
            name = ""
        if not name or name in shares:
            raise InputError(f"--class-share {assignment} must be CLASS=SHARE, such as yes=0.05, once for each class.")
        if "%" in share:
            shares[name] = value / 100
        else:
            shares[name] = value
    return shares or None


@command_line()
def main(arguments: Sequence[str] | None = None) -> int:
    """Exit status 2 is for anything that the user can fix, and 3 for drift under --on-drift fail."""
    try:
        command, bound, _ = app.parse_args(arguments, exit_on_error=False)
        if getattr(command, "__self__", None) is app:  # Help or the version.
            command(*bound.args, **bound.kwargs)
            return 0
        from wherry.cli.terminal import reporting

        with reporting():
            command(*bound.args, **bound.kwargs)
    except CycloptsError:
        return 2
    except WherryError as error:
        print(f"Error: {error}", file=sys.stderr)
        if isinstance(error, DriftError):
            return 3
        return 2
    except MemoryError:
        print("Error: The machine ran out of memory. Close other programs, or use fewer rows.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted. Earlier output is unchanged.", file=sys.stderr)
        return 130
    return 0


def start() -> NoReturn:
    """`main` as the whole of a process.

    The libraries make many objects that live to the end. Searching those for garbage, while they are imported
    and again on the way out, would be a third of a short run.
    """
    gc.set_threshold(50_000)
    if sys.argv[1:2] == ["predict"]:
        load_arrow_without_pandas()
    status = main()
    if "torch" not in sys.modules:  # Its Triton would report every object that was not collected as a leak.
        gc.freeze()
    sys.exit(status)
