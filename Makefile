PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
# The checks load the settings, which must not touch the developer's own data folder.
SCRATCH := RUBRIC_ORACLE_HOME=$(CURDIR)/.venv/scratch-home RUBRIC_ORACLE_DATABASE_URL=
# Four workers keep two cores busy, as many tests wait for a process or a page. Those come last, so
# they are handed out a few at a time.
PARALLEL ?= -n 4 --maxschedchunk 10

.PHONY: run test lint test-servers test-live messages constraints

run: $(INSTALLED)
	$(BIN)/rubric-oracle serve --demo $(ARGS)

test: lint
	$(BIN)/pytest $(PARALLEL)

lint: $(INSTALLED)-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(SCRATCH) $(BIN)/mypy
	$(BIN)/lint-imports
	$(SCRATCH) $(BIN)/rubric-oracle manage makemigrations --check --dry-run

# The same tests, on a PostgreSQL and a Redis that they start themselves.
test-servers: $(INSTALLED)-dev
	RUBRIC_ORACLE_TEST_SERVERS=1 $(BIN)/pytest $(PARALLEL)

test-live: $(INSTALLED)-dev
	$(BIN)/pytest tests/live -m live -s

# Adds new strings to the Korean catalogue and compiles it. Run it again after translating them.
CATALOGUE := oracle_site/locale/ko/LC_MESSAGES/django
messages: $(INSTALLED)
	$(SCRATCH) $(BIN)/rubric-oracle manage makemessages --locale ko --no-location --no-obsolete \
		--no-wrap --ignore build --ignore tests --ignore benchmarks --ignore docs
	sed -i '/^"POT-Creation-Date:/d' $(CATALOGUE).po
	msgfmt --check-format --statistics -o $(CATALOGUE).mo $(CATALOGUE).po

# Pins the newest versions that pyproject.toml allows.
constraints:
	$(PYTHON) -m venv --clear build/pins
	build/pins/bin/pip install --quiet -e '.[dev]'
	build/pins/bin/pip freeze --exclude-editable \
		| sed -E "/^(cryptography|google-re2)==/s/$$/ ; sys_platform != 'darwin'/" > constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv. The first time takes about a minute."
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e .
	@touch $@

$(INSTALLED)-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	@touch $(INSTALLED) $@
