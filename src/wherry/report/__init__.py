"""A result as one offline page."""
