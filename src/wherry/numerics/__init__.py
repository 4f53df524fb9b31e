"""Pure functions on arrays: kernels, neighbours, subspaces, discrepancies and solvers."""
