PYTHON ?= python3

.PHONY: demo docs test test-lowest clean

demo: .venv/core-installed
	.venv/bin/wherry demo

# The manual with its API reference, in build/site. The tests build it too.
docs: .venv/all-installed
	.venv/bin/mkdocs build

test: .venv/all-installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports
	.venv/bin/pytest

# The lowest versions that pyproject.toml allows.
test-lowest:
	$(PYTHON) -m venv .venv-lowest
	grep -oE '"[a-z0-9-]+>=[0-9.]+"' pyproject.toml | tr -d '"' | sed 's/>=/==/' > .venv-lowest/constraints.txt
	.venv-lowest/bin/python -m pip install --quiet --constraint .venv-lowest/constraints.txt --editable ".[deep,onnx,text,dev]"
	.venv-lowest/bin/pytest

.venv/bin/python:
	$(PYTHON) -m venv .venv

.venv/core-installed: pyproject.toml | .venv/bin/python
	.venv/bin/python -m pip install --quiet --editable .
	touch $@

.venv/all-installed: pyproject.toml | .venv/bin/python
	.venv/bin/python -m pip install --quiet --editable ".[deep,onnx,text,dev]"
	touch $@ .venv/core-installed

clean:
	rm -rf build .venv .venv-lowest .mypy_cache .ruff_cache .pytest_cache .hypothesis .import_linter_cache
