"""The one place that joins reading, features, methods and output."""
