"""One file per deep method."""
