"""The docs' tables agree with results/, and their examples run."""

import io
import json
import re
import shlex
from pathlib import Path

import nbformat
import pytest
from helpers import ROOT, run
from nbclient import NotebookClient
from sklearn.datasets import load_breast_cancer

from foldboard.benchmarks.studies import docs


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize("page", docs.pages(), ids=lambda page: page.name)
def test_tables_agree_with_the_results_and_links_lead_somewhere(page):
    text = page.read_text()
    assert text == docs.refreshed(text), "run `make docs`"
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / file if file else page
        assert linked.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles]


def test_every_option_is_documented():
    page = (ROOT / "docs" / "commands.md").read_text()
    options = set(re.findall(r"^  (--[a-z-]+)", run("--help").stdout, re.MULTILINE))
    assert len(options) > 20
    assert [option for option in options if f"`{option}" not in page] == []


@pytest.mark.parametrize("line", "".join(blocks("plugins.md", "sh")).splitlines())
def test_the_plug_in_examples_run(line):
    for source in blocks("plugins.md", "python"):
        assert len(source.splitlines()) < 25
        Path(source.split()[1]).write_text(source)
    done = run(*shlex.split(line)[1:])
    assert done.returncode == 0, done.stdout + done.stderr
    assert "best" in done.stdout


def test_the_python_example_shows_a_table_in_a_notebook_and_its_model_serves():
    comparing, serving = blocks("python.md", "python")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(comparing)])
    NotebookClient(notebook, timeout=120).execute()
    shown = notebook.cells[0].outputs[-1]["data"]["text/html"]
    assert all(part in shown for part in ("<table", "forest", "linear", "ensemble"))
    assert "failed" not in shown

    served, statuses = {}, []
    exec(serving, served)

    def post(row):
        body = json.dumps(row).encode()
        request = {"wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": len(body)}
        return json.loads(served["app"](request, lambda status, _: statuses.append(status))[0])

    malignant = load_breast_cancer(as_frame=True).data.iloc[0].to_dict()
    assert post(malignant)[0]["target"] < 0.5
    assert "no column" in post({"size": 1})["error"]
    assert statuses == ["200 OK", "400 Bad Request"]
