"""The `wherry` command: arguments, progress and exit codes."""
