"""Choosing target samples to label, and learning from their labels after the label-free fit."""
