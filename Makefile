# PYTHON:      3.11, 3.12 or 3.13.
# TORCH_INDEX: where torch comes from, such as https://download.pytorch.org/whl/cpu; by default pip's own index.
# SLOW:        more arguments for pytest in test-slow, such as some folders.
PYTHON ?= python3
TORCH_INDEX ?=
VENV ?= .venv
BIN := $(VENV)/bin
# The processes fill the cores, so each has one thread.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --ignore tests/cluster -n logical --maxprocesses 4 --dist loadgroup

.PHONY: install demo test test-slow test-cluster test-matrix lint reference

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --no-compile torch==2.13.0 $(if $(TORCH_INDEX),--index-url $(TORCH_INDEX))
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	@# pip would compile on one core, and the packages' own tests too. Some files are not meant to compile.
	$(BIN)/python -W ignore -m compileall -qq -j0 -x '/tests?/' $(VENV)/lib || true
	touch $@

demo: install
	rm -rf runs/demo
	$(BIN)/semcomp run synthetic/tree-lstm --out runs/demo/run --set train.epochs=4
	printf 'The film is good.\nThe film is not good.\n' > runs/demo/texts.txt
	$(BIN)/semcomp embed runs/demo/run/model runs/demo/texts.txt runs/demo/embeddings
	$(BIN)/semcomp predict runs/demo/run/model "The plot is very dull but the cast is not bad"
	@echo
	@echo "That model learned a small synthetic corpus. The starter model learned real reviews:"
	$(BIN)/semcomp predict starter "The plot is dull, but the cast is very funny."
	@echo
	@echo "To serve it, with a page that draws its trees:"
	@echo "  $(BIN)/semcomp serve starter"
	@echo "To train on the real Stanford Sentiment Treebank:"
	@echo "  $(BIN)/semcomp run sst/tree-lstm --vectors glove --out runs/sst"

test: install
	$(PYTEST) -m "not slow and not matrix"

test-slow: install
	$(PYTEST) -m "slow and not matrix" $(SLOW)

# The cases that CI leaves out.
test-matrix: install
	$(PYTEST) -m matrix

# Needs Linux, root, iproute2 and SeaweedFS.
test-cluster: install
	$(BIN)/pytest tests/cluster

# The generated pages of docs/reference. A quick test fails while they are out of date.
reference: install
	$(BIN)/python docs/reference/generate.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
