"""What every layer names: errors, settings and findings. It imports no numerics, so `--help` is quick."""
