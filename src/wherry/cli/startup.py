"""Keeping a short run from importing what it does not use."""

import sys


class _NoPandas:
    """An import hook under which pandas is not installed."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def load_arrow_without_pandas() -> None:
    """Arrow looks for pandas once, and imports it if it can: a third of a short run. Only for a process of our own."""
    import pyarrow

    sys.meta_path.insert(0, _NoPandas)
    try:
        pyarrow.array([0])
    finally:
        sys.meta_path.remove(_NoPandas)
