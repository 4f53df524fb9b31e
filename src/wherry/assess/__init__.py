"""Judging arrays without target labels: shift, novelty and the worth of each source."""
