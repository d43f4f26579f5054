PYTHON ?= python3
VENV ?= .venv
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := $(VENV)/$(SCRIPTS)
SOURCES := Cargo.toml Cargo.lock pyproject.toml $(wildcard rust/src/*.rs rust/src/*/*.rs rust/src/*/*/*.rs)
MIGRATED := npc-gzip==0.1.1 molzip==0.9.2 ncd-classifier==0.1.1

.PHONY: demo test lint docs bench wheel-test test-lowest test-newest test-arm notices

demo: $(VENV)/built
	$(BIN)/fastncd demo

test: lint
	cargo test --locked
	$(BIN)/pytest

lint: $(VENV)/tools
	cargo fmt --check
	PYO3_PYTHON=$(abspath $(BIN))/python cargo clippy --locked --all-targets --all-features -- -D warnings
	cargo fmt --check --manifest-path fuzz/Cargo.toml
	cargo clippy --locked --manifest-path fuzz/Cargo.toml --target-dir target --no-default-features -- -D warnings
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python scripts/licence_notices.py | diff -q - THIRD-PARTY-NOTICES || (echo 'Run make notices'; false)

docs: $(VENV)/tools
	$(BIN)/python -m sphinx --quiet --fail-on-warning --fresh-env docs/api build/api

# BENCH picks the files: make bench BENCH=benches/test_kernel.py
BENCH ?= benches
bench: $(VENV)/tools
	$(BIN)/pytest --benchmark-quiet $(BENCH)

wheel-test: $(VENV)/tools
	rm -rf dist
	$(BIN)/python -m build
	PYTHON=$(PYTHON) .ci/try-wheel
	$(BIN)/uv pip install --quiet --dry-run --target dist/oldest --only-binary :all: \
		--python $(BIN)/python --python-version 3.10 dist/*.whl "numpy<2"
	$(BIN)/python -m zipfile --list dist/*.whl | grep -q THIRD-PARTY-NOTICES
	dist/venv/$(SCRIPTS)/python -m pip install --quiet "$$(echo dist/*.whl)[report]"
	cd dist/empty && ../venv/$(SCRIPTS)/python ../../tests/run_page.py ../../docs/tutorial.md

# The tests, with each dependency at its lower bound. OLDEST is the oldest supported Python.
OLDEST ?= 3.10
LOWEST := build/lowest
test-lowest: $(VENV)/tools
	$(BIN)/uv venv --quiet --clear --python $(OLDEST) $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct -r pyproject.toml --extra all
	$(BIN)/uv pip freeze --quiet --python $(LOWEST) > $(LOWEST)/pins.txt
	$(BIN)/uv pip install --quiet --python $(LOWEST) -c $(LOWEST)/pins.txt -r pyproject.toml --extra dev
	$(BIN)/uv pip install --quiet --python $(LOWEST) --no-deps $(MIGRATED)
	PYTHONPATH=$(abspath python) $(LOWEST)/$(SCRIPTS)/python -m pytest $(TESTS)

# The tests of saved models and estimators under the newest scikit-learn, which needs a new Python.
NEWEST ?= 3.14
test-newest: $(VENV)/tools
	$(BIN)/uv venv --quiet --clear --python $(NEWEST) build/newest
	$(BIN)/uv pip install --quiet --python build/newest -r pyproject.toml --extra dev
	PYTHONPATH=$(abspath python) build/newest/$(SCRIPTS)/python -m pytest \
		tests/io/test_*model*.py tests/baselines tests/test_scikit_learn.py

# The crate's tests for 64-bit Arm under emulation. Cargo needs the standard library of that target.
ARM := aarch64-unknown-linux-gnu
test-arm:
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=qemu-aarch64 \
	QEMU_LD_PREFIX=$$(dirname $$(aarch64-linux-gnu-gcc -print-file-name=libc.so.6))/.. \
		cargo test --locked --ignore-rust-version --target $(ARM) --tests

notices: $(VENV)/pyvenv.cfg
	$(BIN)/python scripts/licence_notices.py > THIRD-PARTY-NOTICES

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/built: $(VENV)/pyvenv.cfg $(SOURCES)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# The packages that the migration tests compare with pin old dependencies, so they come alone.
$(VENV)/tools: $(VENV)/pyvenv.cfg $(SOURCES)
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	$(BIN)/python -m pip install --quiet --no-deps $(MIGRATED)
	touch $@ $(VENV)/built
