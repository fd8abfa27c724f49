# Each target makes its own virtual environment, and rebuilds whatever has changed.
#
#   make demo       train Connect Four for two minutes, then play it against rollout search
#   make test       the Python tests            ARGS="-k solver" goes to pytest
#   make lint       ruff, mypy, clang-format and clang-tidy
#   make format     rewrite the sources in the house style
#   make sanitize   the C++ tests, under ASan with UBSan and under TSan
#   make bench      ratios against the peers    PONS=dir adds strength on solved positions
#   make gpu-check  the GPU tests and benchmarks, offline, on the packages that PYTHON has

PYTHON ?= python3
DEVICE ?= cuda
VENV ?= .venv
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

BIN := $(abspath $(VENV))/bin
PIP_INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
export PATH := $(BIN):$(PATH)
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)

# Folders are listed too, so that deleting a file counts as a change.
PACKAGE := pyproject.toml CMakeLists.txt \
	$(shell find cpp python -name __pycache__ -prune -o -name '.*' -prune -o -print)
CPP := $(shell find cpp examples tests -name '*.[ch]pp')
SANITIZERS := address thread

.PHONY: demo test lint format sanitize bench gpu-check clean $(SANITIZERS:%=sanitize-%)
.NOTPARALLEL:

demo: $(VENV)/.package
	$(BIN)/python examples/demo.py

# Each of the processes has one core, and more of torch's threads would wait for each other.
test: $(VENV)/.package
	OMP_NUM_THREADS=1 $(BIN)/pytest -n $(JOBS) --maxprocesses 4 --dist loadfile $(ARGS)

lint: $(VENV)/.package
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CPP)
	find cpp -name '*.cpp' | xargs -n 1 -P $(JOBS) $(BIN)/clang-tidy --quiet -p build/wheel

format: $(VENV)/.package
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(BIN)/clang-format -i $(CPP)

sanitize: $(SANITIZERS:%=sanitize-%)

sanitize-address: SANITIZE := address,undefined,float-cast-overflow
sanitize-thread: SANITIZE := thread
$(SANITIZERS:%=sanitize-%): sanitize-%: $(VENV)/.tools
	$(BIN)/cmake -S . -B build/$* -G Ninja --log-level=WARNING \
		-DQUICKWOOD_EXTENSION=OFF -DQUICKWOOD_TESTS=ON -DQUICKWOOD_SANITIZE=$(SANITIZE)
	$(BIN)/cmake --build build/$*
	build/$*/core_tests

bench: $(VENV)/.package $(VENV)/.peers
	$(BIN)/pytest bench --benchmark-quiet $(if $(PONS),--pons="$(PONS)") $(ARGS)

# The benchmarks run even if a test fails, and JAX leaves the card's memory to torch.
gpu-check: export PYTHONPATH := $(abspath build/gpu/site)$(PYTHONPATH:%=:%)
gpu-check: export XLA_PYTHON_CLIENT_PREALLOCATE := false
gpu-check:
	$(PYTHON) -m pip install --quiet --no-index --no-deps --no-build-isolation --upgrade \
		--config-settings=build-dir=build/gpu/objects --target build/gpu/site .
	$(PYTHON) -m quickwood doctor
	$(PYTHON) -c "import quickwood.nn, torch; quickwood.nn.TorchEvaluator(torch.nn.Identity(), '$(DEVICE)')"
	$(PYTHON) -m pytest -q -m gpu tests/nn tests/training/test_on_a_card.py; tests=$$?; \
	$(PYTHON) -m pytest -q bench/test_card.py --benchmark-quiet --device=$(DEVICE) \
		$(if $(PONS),--pons="$(PONS)") $(ARGS) && exit $$tests

clean:
	rm -rf build dist $(VENV)/.package

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.tools: constraints.txt | $(BIN)/python
	$(PIP_INSTALL) scikit-build-core pybind11 cmake ninja
	@touch $@

# The tests run against an installed wheel, as a user has it. The build folder is kept, which makes
# rebuilds incremental and gives clang-tidy its compile commands.
$(VENV)/.package: $(VENV)/.tools $(PACKAGE)
	@echo "Building quickwood and installing it in $(VENV). The first time takes a few minutes."
	@touch $@.started  # a source that is saved during the build stays newer than the stamp
	$(PIP_INSTALL) --no-build-isolation --config-settings=build-dir=build/wheel \
		--config-settings=cmake.define.CMAKE_EXPORT_COMPILE_COMMANDS=ON ".[dev]"
	@mv $@.started $@

$(VENV)/.peers: bench/requirements.txt $(VENV)/.tools
	$(PIP_INSTALL) --requirement bench/requirements.txt
	$(PIP_INSTALL) --no-deps gumbel-mcts==0.2.0 LightZero==0.2.0
	@touch $@
