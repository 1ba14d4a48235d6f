PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-deploy lint soak bench requirements

demo: .venv/installed
	@$(BIN)/python manage.py demo

test: .venv/installed
	$(BIN)/python -m pytest --numprocesses 3 --dist loadfile $(if $(filter true,$(CI)),,-m "not slow and not machine")

# Needs root, on Debian with debootstrap and systemd-container.
test-deploy: .venv/installed
	$(BIN)/python -m pytest --exitfirst -m machine tests/docs/test_deploying.py

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	DATABASE_URL=sqlite://:memory: $(BIN)/python manage.py makemigrations --check --dry-run

soak: .venv/installed
	$(BIN)/python -m tests.soak

bench: .venv/installed .venv-label-studio/installed
	$(BIN)/python -m benchmarks --label-studio .venv-label-studio

# Needs uv.
requirements:
	uv pip compile pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make requirements" --quiet -o requirements.txt

.venv/installed: requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt
	@touch $@

.venv-label-studio/installed:
	$(PYTHON) -m venv .venv-label-studio
	.venv-label-studio/bin/python -m pip install --quiet label-studio==1.23.2 gunicorn
	@touch $@
