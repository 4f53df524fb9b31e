"""What all methods share: the task that they learn from, and their scikit-learn interface."""
