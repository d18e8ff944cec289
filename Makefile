# Each target first sets up .venv. Needs Python 3.11+, pip and make.
PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: run test test-all check bench

run: .venv/.app
	@$(BIN)/lutui

test: .venv/.dev
	$(BIN)/pytest -n auto --maxprocesses 4 -m "not slow"

test-all: .venv/.dev
	$(BIN)/pytest -n auto --maxprocesses 4

check: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev
	$(BIN)/python -m benchmarks

# Debian and Ubuntu ship a Python whose venv cannot install pip; then the outer pip does the work.
PIP = $$($(BIN)/python -m pip --version >/dev/null 2>&1 \
	&& echo $(BIN)/python -m pip || echo $(PYTHON) -m pip --python $(BIN)/python)

.venv/pyvenv.cfg:
	@echo "Creating .venv"
	@$(PYTHON) -m venv .venv || $(PYTHON) -m venv --clear --without-pip .venv

# Not pinned, for a newer Python may have no wheels for the versions in constraints.txt. pip takes
# the newest release that has a wheel, and its own output shows the progress.
.venv/.app: pyproject.toml | .venv/pyvenv.cfg
	@echo "Installing lutui into .venv: about 180 MB to download, the first time only."
	@$(PIP) install --disable-pip-version-check --prefer-binary --editable .
	@touch $@

# Development and CI use the pinned versions.
.venv/.dev: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	@echo "Installing lutui and its development tools into .venv"
	@$(PIP) install --quiet --constraint constraints.txt --editable ".[dev]"
	@touch $@ .venv/.app
