"""A made-up table with columns of each sort: continuous, mostly zero, with gaps, and categories."""

import numpy as np
import pandas as pd


def weather(rows, seed, *, labelled=False):
    """Rain depends on humidity and wind, and not on noise."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "humidity": rng.normal(60, 15, rows).round(1),
            "celsius": rng.normal(15, 6, rows).round(1),
            "pressure": np.where(rng.random(rows) < 0.03, np.nan, rng.normal(1013, 7, rows)),
            "snow": np.where(rng.random(rows) < 0.8, 0, rng.lognormal(1, 0.7, rows)),
            "noise": rng.normal(0, 1, rows),
            "wind": rng.choice(["north", "west", "south"], rows, p=[0.5, 0.3, 0.2]),
        }
    )
    is_wet = table.humidity + 15 * (table.wind == "west") + rng.normal(0, 6, rows) > 70
    return table.assign(label=np.where(is_wet, "rain", "dry")) if labelled else table
