PYTHON ?= python$(shell cat .python-version)
GENSIM_PYTHON ?= python3.13
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint bench

demo: $(VENV)/.installed
	$(BIN)/cityrhythm demo

test: $(VENV)/.installed-dev
	$(BIN)/pytest --numprocesses 2 --dist worksteal $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.installed-tweetopic .venv-gensim/.installed
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c "" || { echo "cityrhythm needs $(PYTHON). The README says how to get it." >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing cityrhythm into $(VENV). The first time takes a few minutes."
	$(INSTALL) .
	@touch $@

$(VENV)/.installed-%: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing cityrhythm[$*] into $(VENV). The first time takes a few minutes."
	$(INSTALL) ".[$*]"
	@touch $@ $(VENV)/.installed

# Its pins of NumPy and scikit-learn are too old for this Python, but it runs on ours.
$(VENV)/.installed-tweetopic: $(VENV)/.installed-bench
	$(BIN)/python -m pip install --quiet --no-deps tweetopic==0.4.0
	@touch $@

# gensim has no wheel for Python 3.14, and its source does not compile there.
.venv-gensim/.installed:
	$(GENSIM_PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --constraint constraints.txt gensim
	@touch $@
