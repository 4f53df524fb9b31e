"""Label a new weather station's table from two known ones, then label new rows and catch a broken sensor.

The same from the command line, once this script has made the files:

    wherry label example-table/coast.csv example-table/valley.csv --target example-table/summit.csv --out run
"""

import csv
import warnings
from pathlib import Path

import numpy as np

import wherry

FOLDER = Path("example-table")
# Each kind of weather's usual temperature, humidity and pressure.
WEATHER = {"sun": (22, 45, 1020), "cloud": (17, 62, 1013), "rain": (13, 80, 1006)}
rng = np.random.default_rng(0)


def write_station(name, altitude, humidity_unit=1.0):
    """Higher stations are colder and have lower pressure in any weather: a covariate shift."""
    path = FOLDER / f"{name}.csv"
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "temperature", "humidity", "pressure", "wind", "label"])
        for row, weather in enumerate(rng.choice(list(WEATHER), 600)):
            temperature, humidity, pressure = rng.normal(WEATHER[weather], (3, 9, 4))
            numbers = [temperature - altitude / 150, humidity * humidity_unit, pressure - altitude / 8]
            cells = [f"{number:.2f}" for number in numbers]
            if rng.random() < 0.05:
                cells[0] = ""  # A missing value.
            writer.writerow([f"{name}-{row}", *cells, rng.choice(["north", "south", "west"]), weather])
    return path


FOLDER.mkdir(exist_ok=True)
sources = [write_station("coast", altitude=0), write_station("valley", altitude=40)]
target = write_station("summit", altitude=900)

# The target needs no labels. These are there only to score the result.
result = wherry.label(sources, target, out=FOLDER / "run")
with warnings.catch_warnings(action="ignore"):  # The notes on the input have been shown once.
    unadapted = wherry.label(sources, target, method="source-only")
print(f"Accuracy without adaptation: {unadapted.accuracy:.0%}")
print(f"Accuracy with adaptation: {result.accuracy:.0%}")
low, high = result.summary["estimated_accuracy_interval"]
print(f"Estimated without the target's labels: {result.estimated_accuracy:.0%} (likely {low:.0%} to {high:.0%})")
print(f"Report: {FOLDER / 'run' / 'report.html'}")

model = wherry.load(FOLDER / "run")
tomorrow = write_station("tomorrow", altitude=900)
print("Tomorrow's first labels:", *model.predict(tomorrow)[:5])

broken = write_station("broken", altitude=900, humidity_unit=0.01)
print(model.check(broken).message)
