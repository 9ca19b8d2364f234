PYTHON ?= python3
BIN := .venv/bin
# Programs that the tests start: an S3 server, and Ghostscript for EPS files.
TOOLS := .venv/tools
DEMO := out/demo
# What `make bench` measures on: the labelled corpus where it lies beside the checkout, or the sample papers.
PAPERS ?= $(or $(wildcard ../shared/corpus/pdf ../shared/corpus/latex),$(DEMO)/papers)

.PHONY: demo test bench proof-improv proof-m2oe

demo: .venv/installed-demo
	$(BIN)/python -m demo $(DEMO) $(if $(SOURCE),"$$SOURCE")

test: .venv/installed-dev $(TOOLS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PATH="$$PATH:$(CURDIR)/$(TOOLS)/bin" $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

bench: .venv/installed-dev $(filter $(DEMO)/papers,$(PAPERS))
	$(BIN)/python -m benchmarks.extraction $(PAPERS)
	$(BIN)/python -m benchmarks.harvest $(PAPERS)
	$(BIN)/python -m benchmarks.cleaning $(PAPERS)
	$(BIN)/python -m benchmarks.gallery
	$(BIN)/python -m benchmarks.scaling
	$(BIN)/improv bench

proof-improv: .venv/installed-demo
	$(BIN)/python -m proofs.improv out/proof-improv

proof-m2oe: .venv/installed-demo
	$(BIN)/python -m proofs.m2oe

$(DEMO)/papers: | .venv/installed-dev
	$(BIN)/python -m demo.sample_papers $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

$(TOOLS): | $(BIN)/python
	@if command -v micromamba >/dev/null; then \
		micromamba create --quiet --yes --prefix "$(CURDIR)/$@" --override-channels -c conda-forge seaweedfs ghostscript; \
	else \
		echo "Without micromamba, the tests that need SeaweedFS or Ghostscript run only if those are on PATH."; \
	fi
