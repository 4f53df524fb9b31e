"""Mathematics on arrays, which knows nothing of files, tasks or estimators."""
