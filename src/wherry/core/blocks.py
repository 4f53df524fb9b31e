"""Cutting many rows into blocks."""


def row_blocks(n_rows: int, size: int) -> list[slice]:
    """As scikit-learn's `gen_batches`, for code that prediction runs: importing that takes longer than predicting."""
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]
