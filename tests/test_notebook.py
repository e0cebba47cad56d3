"""The example notebook, in a real kernel."""

import base64

import nbformat
import pytest
from nbclient import NotebookClient

from helpers import PROJECT

ALWAYS = """
class Always(rltestbed.Rule):
    name = "always"

    def choose(self, state, rng):
        return {arm}

arms = {{"kind": "gaussian_bandit", "means": [3, 7], "noise": 0}}
found = rltestbed.simulate(arms, {{"a": {{"explore": "always"}}}}, plugins=[Always], steps=5, seeds=1, runs_per_seed=2)
print(found.runs.reward.mean())
"""
EXTRA = {
    "fresh": "import sys; print('matplotlib.pyplot' in sys.modules)",
    "first rule": ALWAYS.format(arm=0),
    "edited rule": ALWAYS.format(arm=1),
    "own axes": "import matplotlib.pyplot as plt\nrltestbed.plot_curves(tables, ax=plt.subplots()[1])",
    "after pyplot": "rltestbed.plot_curves(tables)",
    "ranking": "print(*tables.summary.query('metric == \"regret\"').sort_values('mean').agent)",
}


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    """The notebook's cells and ours after them, by their code."""
    notebook = nbformat.read(PROJECT / "examples/notebook.ipynb", as_version=4)
    notebook.cells += [nbformat.v4.new_code_cell(code) for code in EXTRA.values()]
    folder = tmp_path_factory.mktemp("notebook")
    NotebookClient(notebook, timeout=200, resources={"metadata": {"path": folder}}).execute()
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def pictures(cell):
    return [
        base64.b64decode(output.data["image/png"]) for output in cell.outputs if "image/png" in output.get("data", {})
    ]


def printed(cell):
    return "".join(output.text for output in cell.outputs if output.get("name") == "stdout").strip()


def test_the_notebook_answers_its_question_and_each_plot_shows_once(cells):
    own, extra = cells[: -len(EXTRA)], dict(zip(EXTRA, cells[-len(EXTRA) :], strict=True))
    plots = [cell for cell in own if "plot" in cell.source.splitlines()[-1]]
    assert len(plots) == 3
    assert printed(extra["fresh"]) == "False"
    for cell in *plots, extra["own axes"], extra["after pyplot"]:
        assert [picture[:4] for picture in pictures(cell)] == [b"\x89PNG"], cell.source

    (checked,) = (cell for cell in own if "rltestbed.check" in cell.source)
    assert "passes" in checked.outputs[-1].data["text/plain"].lower()
    assert printed(extra["ranking"]) == "counting mine dithering"  # no random falls; then the book's example 6.6

    assert (printed(extra["first rule"]), printed(extra["edited rule"])) == ("3.0", "7.0")
