"""The docs' tables agree with results/, and their examples run."""

import re
import shlex
from pathlib import Path

import nbformat
import pytest
from helpers import ROOT, run
from nbclient import NotebookClient

from foldboard.benchmarks.studies import docs

PYTHON_PAGE = (ROOT / "docs" / "python.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PYTHON_PAGE, re.DOTALL)


@pytest.mark.parametrize("page", docs.pages(), ids=lambda page: page.name)
def test_tables_agree_with_the_results(page):
    assert page.read_text() == docs.refreshed(page.read_text()), "run `make docs`"


def test_every_option_is_documented():
    page = (ROOT / "docs" / "commands.md").read_text()
    options = set(re.findall(r"^  (--[a-z-]+)", run("--help").stdout, re.MULTILINE))
    assert len(options) > 20
    assert [option for option in options if f"`{option}" not in page] == []


@pytest.mark.parametrize("line", "".join(blocks("sh")).splitlines())
def test_the_plug_in_examples_run(line):
    for source in blocks("python")[1:]:
        assert len(source.splitlines()) < 25
        Path(source.split()[1]).write_text(source)
    done = run(*shlex.split(line)[1:])
    assert done.returncode == 0, done.stdout + done.stderr
    assert "best" in done.stdout


def test_the_python_example_shows_a_table_in_a_notebook():
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(blocks("python")[0])])
    NotebookClient(notebook, timeout=120).execute()
    shown = notebook.cells[0].outputs[-1]["data"]["text/html"]
    assert all(part in shown for part in ("<table>", "forest", "linear", "ensemble"))
    assert "failed" not in shown
