# Only python3 (3.11 to 3.13) and make are needed. The first target that needs .venv creates it from uv.lock.
PYTHON ?= python3
BIN := .venv/bin
TESTS := mdm_platform_tests
export UV := $(CURDIR)/.tools/uv/bin/uv
# --inexact keeps the extras that other targets have installed.
SYNC := $(UV) sync --frozen --inexact --compile-bytecode
# Each of these folders of tests has a target of its own.
SLOW := stewardship increments system browser gcp spark postgres services oidc install

.PHONY: bench demo ui install accuracy bench-live bench-database test lint format lock test-stewardship test-increments test-system test-browser test-gcp test-postgres test-services test-oidc test-spark test-spark-all test-install

demo: install  ## Create and resolve the sample project in ./demo
	$(BIN)/mdm demo --project demo

ui: install  ## Open Dagster on the project of `make demo`
	$(BIN)/mdm ui --project demo

install: .venv/.synced  ## Create .venv, with `mdm` in .venv/bin

test: install  ## The quick tests
	$(SYNC) --extra oidc
	$(BIN)/pytest -n auto $(SLOW:%=--ignore=$(TESTS)/%)

test-stewardship: install  ## Decisions, the gate and erasure, each over several runs of a project
	$(BIN)/pytest -n auto $(TESTS)/stewardship

test-increments: install  ## Runs that follow a change, beside full runs, over random histories
	$(BIN)/pytest -n auto --dist worksteal $(TESTS)/increments

test-system: install  ## Real processes: the command line, Dagster's daemon, killed runs
	$(BIN)/pytest -n auto --dist loadfile $(TESTS)/system

test-browser: install  ## The steward's pages in Chromium, which it installs if missing
	bash $(TESTS)/browser/install.sh
	$(BIN)/pytest $(TESTS)/browser

test-gcp: install  ## Google's clients, against emulators on loopback
	bash $(TESTS)/gcp/emulators/install.sh
	$(BIN)/pytest $(TESTS)/gcp

test-postgres: install  ## The control database on a private PostgreSQL server
	bash $(TESTS)/postgres/install.sh
	$(SYNC) --extra postgres
	$(BIN)/pytest $(TESTS)/postgres

test-services: install  ## Sources, destinations and state on PostgreSQL, MariaDB, an S3 server and fakesnow
	bash $(TESTS)/services/install.sh
	$(SYNC) --extra postgres --extra mysql --extra snowflake --extra s3
	$(BIN)/pytest $(TESTS)/services

test-oidc: install  ## Sign-in through a mock provider on loopback
	bash $(TESTS)/oidc/install.sh
	$(SYNC) --extra oidc
	$(BIN)/pytest $(TESTS)/oidc

SPARK_TESTS := spark stages/test_golden_changes.py stages/test_golden_clean.py stages/test_hierarchy.py
test-spark: install  ## Spark's SQL, scores equal to DuckDB's, and whole runs on a cluster of two executors
	bash $(TESTS)/spark/install.sh
	$(SYNC) --extra spark
	$(BIN)/pytest -n 2 --dist worksteal --engine spark $(SPARK_TESTS:%=$(TESTS)/%)

test-spark-all:  ## The same, and every test of a stage or a check on Spark
	$(MAKE) test-spark SPARK_TESTS="spark stages quality"

test-install: install  ## The built wheel and a git URL, in clean environments
	$(BIN)/pytest $(TESTS)/install

accuracy: install  ## Score the labelled sets in the folder SETS, with OPTIONS such as --infer or --without given/nickname
	$(BIN)/python -m benchmarks.accuracy $(SETS) $(OPTIONS)

bench: install  ## Time mdm beside plain Splink. The slow CASES are hundredth, large (ten million records) and spark
	$(BIN)/python -m benchmarks.speed $(CASES)

bench-live: install  ## Time the API on a million generated contacts, kept in .benchmarks/live
	$(BIN)/python -m benchmarks.live .benchmarks/live

bench-database: install  ## Time a million contacts from PostgreSQL and back, beside the same as files
	bash $(TESTS)/postgres/install.sh
	$(SYNC) --extra postgres
	$(BIN)/python -m benchmarks.database

lint: install  ## Style, types and layers
	$(SYNC) --all-extras
	$(UV) lock --check
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

lock: | $(UV)  ## After editing the dependencies in pyproject.toml
	$(UV) lock

.venv/.synced: uv.lock | $(UV)
	$(SYNC)
	touch $@

$(UV):
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/pip install --quiet --disable-pip-version-check "uv>=0.14,<0.15"
