# Each target installs what it needs into .venv. Python 3.11 or later is all that must be there.
PYTHON ?= python3
VENV ?= .venv
MNIST ?= data/mnist
BIN := $(VENV)/bin
SOURCE := service/eigendigits

.PHONY: serve install test lint bench model image-check

serve: install
	$(BIN)/eigendigits serve $(ARGS)

install: $(VENV)/has-heic $(VENV)/has-reports $(VENV)/fresh-kernels

test: $(VENV)/has-test $(VENV)/fresh-kernels
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: $(VENV)/has-test $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/has-bench $(VENV)/fresh-kernels $(VENV)-mlserver/has-mlserver
	$(BIN)/python -m benchmarks.speed --mlserver $(VENV)-mlserver/bin/mlserver $(ARGS)

# Rebuilds the bundled model.
model: install
	test -d $(MNIST) || $(BIN)/eigendigits fetch mnist --out $(MNIST)
	rm -rf build/registry
	$(BIN)/eigendigits train $(MNIST) --name bundled --models build/registry
	rm -rf models/digits/1
	mv build/registry/bundled/1 models/digits/1

image-check:
	deploy/check-image.sh

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: pyproject.toml constraints.txt | $(VENV)/pyvenv.cfg
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[$*]'
	touch $@

# Numba recompiles a kernel when its own file changes, but not when one that it calls does.
$(VENV)/fresh-kernels: $(wildcard $(SOURCE)/numerics/*.py $(SOURCE)/intake/*.py) | $(VENV)/pyvenv.cfg
	find $(SOURCE) -name '*.nb[ci]' -delete
	touch $@

# MLServer pins older versions of our own dependencies, so it lives apart.
$(VENV)-mlserver/has-mlserver: benchmarks/speed/mlserver.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@
