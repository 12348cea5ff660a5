PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test check browser spreadsheet

demo: $(VENV)/.installed
	$(BIN)/likewise demo

test: $(VENV)/.installed-dev browser spreadsheet
	$(BIN)/pytest -q -n 2 --dist loadgroup

check: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The page's tests drive a real browser: Chromium or Chrome from PATH, else Debian's package, else Playwright's own.
browser: $(VENV)/.installed-dev
	@command -v chromium || command -v chromium-browser || command -v google-chrome \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq chromium >/dev/null; } \
		|| $(BIN)/playwright install chromium

# Some tests open a workbook in LibreOffice: from PATH, else Debian's package. Without it they are skipped.
spreadsheet:
	@command -v soffice \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -qq \
			&& apt-get install -y -qq --no-install-recommends libreoffice-calc >/dev/null; } \
		|| echo "LibreOffice is not installed, so the tests that need it will be skipped."

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check -e .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install --quiet --disable-pip-version-check -e ".[dev]"
	touch $@
