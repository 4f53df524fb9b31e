"""Methods on feature vectors that need no torch."""
