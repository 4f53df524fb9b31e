"""What frozen networks for images and text share: the loop over items, its cache, and the record of their settings."""
