"""One file per method on feature vectors."""
