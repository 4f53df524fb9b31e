"""Write the tables on `auto` in docs/benchmarks.md from the results of `wherry bench` in benchmarks/results."""

import csv
import re
from pathlib import Path

RESULTS = Path(__file__).with_name("results")
PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
BASELINES = ("source-only", "1-nn", "boosted-trees")
MEANS = {"tables": "The 12 tables", "measurements": "The 4 measurements", "ten": "The ten suites"}


def read(name):
    with open(RESULTS / f"{name}.csv", newline="", encoding="utf-8") as file:
        return {(row["group"], row["suite"], row["method"]): row for row in csv.DictReader(file)}


def table(results, groups, methods):
    header = ["Suite", *(f"`{method}`" for method in methods), "Brier score", "Estimate off by"]
    lines = [" | ".join(header), "|".join(["---", *["---:"] * (len(header) - 1)])]
    for (group, suite, method), auto in results.items():
        if group in groups and method == "auto":
            rows = [results[group, suite, own] for own in methods]
            cells = [f"{row['accuracy']} / {row['balanced_accuracy']}" for row in rows]
            cells += [auto["brier"], auto["estimate_error"]]
            bold = [f"**{cell}**" for cell in (MEANS[group], *cells)]
            lines.append(" | ".join(bold if suite == "mean" else [f"`{suite}`", *cells]))
    return "".join(f"| {line} |\n" for line in lines)


def updated(page):
    tables = {
        "tables": table(read("tables"), ("tables", "measurements"), (*BASELINES, "auto")),
        "ten": table(read("ten"), ("ten",), (*BASELINES, "auto")),
        "skewed": table(read("skewed"), ("ten",), ("auto",)),
    }
    return re.sub(r"(?m)^(<!-- results/(\w+)\.csv -->\n\n)(\|.*\n)*", lambda found: found[1] + tables[found[2]], page)


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text("utf-8")), "utf-8")
