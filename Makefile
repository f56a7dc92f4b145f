# Each target installs what it needs into .venv, pinned by constraints.txt. Only Python 3.11+ and make are assumed.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --build-constraint constraints.txt

# Without cached bytecode, each command that a test starts would compile the SDKs again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-engine test-rest quick long faults roles views masking dbt tasks lint format docs benchmark lambda-zip constraints

demo: .venv/demo.installed  ## A local Atlas, a mock lake, and the whole product at work on them
	$(BIN)/atlas-bridge demo

# Two halves run side by side, each with an Atlas of its own.
ENGINE_TESTS := $(addprefix tests/,faults lineage notify state sync trino versions)
# These start a further server or Terraform, or repeat a run at each of its requests.
LONG_TESTS := $(addprefix tests/,atlas/test_least_role.py behaviour/test_across_sources.py cli/test_demo.py cli/test_new_atlas.py \
	deploy/test_terraform_aws.py deploy/test_terraform_gcp.py graph/test_neo4j.py sandbox/test_atlas.py \
	faults/test_moments.py faults/test_races.py lineage/test_convergence.py sync/repair/test_duplicates.py trino/test_runs.py)
OWN_TARGETS := tests/masking tests/dbt tests/tasks

test: lint  ## Every check, and the tests on real servers
	$(MAKE) --jobs=2 --keep-going --no-print-directory test-engine test-rest

test-engine: .venv/dev.installed
	$(BIN)/pytest -q --durations=15 -m "not chance" $(addprefix --ignore=,$(LONG_TESTS)) $(ENGINE_TESTS)

test-rest: .venv/dev.installed
	$(BIN)/pytest -q --durations=15 $(addprefix --ignore=,$(ENGINE_TESTS) $(LONG_TESTS) $(OWN_TARGETS))

long: .venv/dev.installed  ## The slowest files, which make test leaves out
	$(BIN)/pytest -q --durations=15 -m "not chance" $(LONG_TESTS)

quick: lint  ## Every check, and the tests that need no server
	$(BIN)/pytest -m "not server" $(addprefix --ignore=,$(OWN_TARGETS))

SEEDS ?= 0-999
faults: .venv/dev.installed  ## The long run of schedules, and the races left to chance. To replay schedules: make faults SEEDS=17,40-49
	FAULT_SEEDS=$(SEEDS) $(BIN)/pytest tests/faults/test_schedules.py -k one_more_run
ifeq ($(origin SEEDS),file)
	$(BIN)/pytest -m chance $(ENGINE_TESTS)
endif

roles: .venv/dev.installed  ## The suite that every source passes, for Glue and Athena under each role that the manual offers
	BEHAVIOUR_ROLES="iam,describe,administrator,spared administrator" $(BIN)/pytest -q $(addprefix tests/behaviour/worlds/,glue.py athena.py)

VIEWS ?= 2000
SEED ?= 0
views: .venv/dev.installed  ## Lineage against generated views on a real Trino and PostgreSQL. For others: make views SEED=5000
	GENERATED_VIEWS=$(VIEWS) GENERATED_SEED=$(SEED) $(BIN)/pytest -q -s tests/sql/generated

masking: .venv/dev.installed  ## From an LF-tag to a masked query, on a real Trino. The first run downloads 1 GB
	$(BIN)/pytest -q --durations=5 tests/masking

dbt: .venv/dev.installed  ## Real dbt builds a project on PostgreSQL, and each state of it is synced
	$(BIN)/pytest -q tests/dbt

tasks: .venv/dev.installed  ## Lost propagation tasks, on the Atlas 2.2 or later that ATLAS_BRIDGE_TEST_ATLAS names
	$(BIN)/pytest -q tests/tasks

lint: .venv/dev.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/dev.installed
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

docs: .venv/dev.installed  ## Regenerate the config reference and the JSON Schema
	$(BIN)/python -m bridge.config.reference docs

benchmark: .venv/dev.installed  ## The figures in docs/performance.md
	$(BIN)/python -m benchmarks

lambda-zip: $(BIN)/uv  ## The function's zip, in dist/. For options: make lambda-zip ARGS=--help
	$(BIN)/python -m lambdas.build $(ARGS)

constraints: $(BIN)/uv  ## Pin the newest versions
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-annotate --no-header --upgrade --output-file constraints.txt

.venv/%.installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[$*]'
	touch $@

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv
