VERSION := $(file < .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin
TORCH := torch==2.16.0
TENSORRT_BINDINGS := tensorrt-cu13-bindings==11.4.0.106

.PHONY: demo test lint campaigns benchmark

demo: .venv/.base
	$(BIN)/tunnelrig demo

# Many tests only wait, so two run at a time. Hundreds start a command, which compiled files make quicker.
test: lint
	$(BIN)/python -m compileall -q calibration models pipeline rig sim
	$(BIN)/pytest --numprocesses 2 --dist worksteal

lint: .venv/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

campaigns: .venv/.all
	$(BIN)/pytest tests/campaigns

benchmark: .venv/.all
	$(BIN)/pip install --quiet --editable '.[benchmark]'
	$(BIN)/python -m tests.benchmarks.speed

.venv/.base: pyproject.toml .python-version
	test -x $(BIN)/pip$(VERSION) || $(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

# The usual torch brings gigabytes of CUDA. With no GPU, look for the CPU build first where pip is set
# to look, and then where uv knows that PyTorch keeps it.
.venv/.all: .venv/.base
	nvidia-smi -L >/dev/null 2>&1 \
		|| $(BIN)/pip install --quiet '$(TORCH)+cpu' \
		|| { $(BIN)/pip install --quiet uv && $(BIN)/uv pip install --python $(BIN)/python --torch-backend cpu '$(TORCH)'; } \
		|| echo 'No CPU build of torch can be had, so the usual one is installed.'
	$(BIN)/pip install --quiet '$(TORCH)' --editable '.[train,cluster,dev]'
	$(BIN)/pip install --quiet --no-deps --upgrade --target .venv/tensorrt-bindings '$(TENSORRT_BINDINGS)' \
		|| echo "The calls can't be checked against TensorRT's bindings."
	touch $@
