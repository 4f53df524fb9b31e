"""Domains and label coding, errors, progress and the model file."""
