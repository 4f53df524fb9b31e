"""What wherry writes: the model file, and outputs that are replaced whole and never over someone's edits."""
