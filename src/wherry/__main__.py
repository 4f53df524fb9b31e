"""`python -m wherry`, which is also how torchrun starts the command."""

from wherry.cli.app import start

start()
