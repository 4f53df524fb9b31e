"""Published suites and their protocols."""
