# Each target installs what it needs into .venv. Python 3.11 or later is all that must be there.
PYTHON ?= python3
VENV ?= .venv
DATA ?= $(or $(EIGENDIGITS_DATA),data)
MNIST ?= $(DATA)/mnist
BIN := $(VENV)/bin
INSTALLER ?= $(BIN)/pip install --disable-pip-version-check
SOURCE := service/eigendigits

.PHONY: serve install test lint bench model reader proto image-check

serve: install
	$(BIN)/eigendigits serve $(ARGS)

install: $(VENV)/compiled-kernels

test: $(VENV)/has-test $(VENV)/fresh-kernels
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: $(VENV)/has-test $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(VENV)/has-bench $(VENV)/fresh-kernels $(VENV)-mlserver/has-mlserver
	ORT_DISABLE_TELEMETRY=1 $(BIN)/python -m benchmarks.speed --mlserver $(VENV)-mlserver/bin/mlserver $(ARGS)

# Rebuilds the bundled digit model.
model: install
	test -d $(MNIST) || $(BIN)/eigendigits fetch mnist --out $(MNIST)
	rm -rf build/registry
	$(BIN)/eigendigits train $(MNIST) $(DATA)/swiss --name bundled --models build/registry
	rm -rf models/digits/1
	mv build/registry/bundled/1 models/digits/1

# Rebuilds the bundled reader. A run that is cut short resumes.
reader: install
	rm -rf build/readers/bundled
	$(BIN)/eigendigits train $(addprefix $(DATA)/,mnist swiss symbols) --recipe numbers \
		--name bundled --models build/readers
	rm -rf models/numbers/1
	mv build/readers/bundled/1 models/numbers/1

proto: $(VENV)/has-test
	$(BIN)/python -m grpc_tools.protoc -I $(SOURCE)/api/grpc inference.proto \
		--descriptor_set_out=$(SOURCE)/api/grpc/inference.binpb

image-check:
	deploy/check-image.sh

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: pyproject.toml constraints.txt | $(VENV)/pyvenv.cfg
	$(INSTALLER) --quiet -c constraints.txt -e '.[$*]'
	touch $@

# Numba recompiles a kernel when its own file changes, but not when one that it calls does.
$(VENV)/fresh-kernels: $(shell grep -rlE --include='*.py' '@(kernel|inlined|intrinsic)' $(SOURCE)) | $(VENV)/pyvenv.cfg
	find $(SOURCE) -name '*.nb[ci]' -delete
	touch $@

$(VENV)/compiled-kernels: $(VENV)/has-heic $(VENV)/has-ocr $(VENV)/has-reports $(VENV)/fresh-kernels
	$(BIN)/python -m eigendigits.cli.bake
	touch $@

# MLServer pins older versions of our own dependencies, so it lives apart.
$(VENV)-mlserver/has-mlserver: benchmarks/speed/mlserver.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@
