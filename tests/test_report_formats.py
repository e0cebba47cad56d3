"""Users' text stays text in Markdown, HTML and LaTeX."""

import base64
import shutil
import subprocess
from html.parser import HTMLParser
from urllib.parse import unquote

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from helpers import epsilon, noiseless
from reports import report_of, study_of, tables_of
from rltestbed.config.figures import figures_of
from rltestbed.report import page
from rltestbed.report.latex import latex, write_latex
from rltestbed.report.markdown import link, table, text

AWKWARD = '1. <b>x</b> & [y](z) *a* _b_ `c` | $d$ \\ "e" 探索 #'
LABELS = ["[ε = 0.1], α, Q₁, √½", "*50% & a_b ~ c^2 \\ #1 $ {x}", "探索 ε", '<é> | "a" -- ?` 🙂']
PICTURE = b"\x89PNG a picture"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts += [data.strip()] if data.strip() else []

    def all(self, tag):
        return [attributes for name, attributes in self.tags if name == tag]


@settings(max_examples=150)
@given(st.text("-+=*_#>1.)[](!`~|\\<&;: aé", min_size=1, max_size=8).filter(str.strip))
@example("1. a")
@example("- - -")
@example("---")
@example("+ a")
@example("&amp;")
def test_text_renders_as_it_was_typed_wherever_it_stands(typed):
    places = {
        text(typed): ["p"],
        f"- {text(typed)}": ["ul", "li"],
        f"## {text(typed)}": ["h2"],
        f"*{text(typed)}*": ["p", "em"],
        link(typed, "#a"): ["p", "a"],
        table([text(typed)], []): ["table", "thead", "tr", "th"],
    }
    for markdown, tags in places.items():
        shown = Page(MarkdownIt().enable(["table", "strikethrough"]).render(markdown))
        assert ([tag for tag, _ in shown.tags], shown.texts) == (tags, [" ".join(typed.split())]), markdown


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    agents = {"a": epsilon(0.2, label=AWKWARD), "b": epsilon(1)}
    entry = {"environment": noiseless(1, 0), "steps": 20, "agents": agents, "figures": ["curves", "spread"]}
    entry |= dict.fromkeys(["title", "description", "part"], AWKWARD)
    entry["claims"] = [{"text": AWKWARD, "agent": "a", "beats": "b"}]
    study = study_of(dict.fromkeys(["é 1+1", "findings"], entry), title=AWKWARD, description=AWKWARD)
    folder = tmp_path_factory.mktemp("results")
    for name, experiment in study.experiments.items():
        (folder / "figures" / name).mkdir(parents=True)
        for figure in figures_of(experiment):
            (folder / "figures" / name / f"{figure}.png").write_bytes(PICTURE)
    return study, report_of(study), folder


def test_the_page_needs_no_other_file_and_its_links_all_lead_somewhere(written):
    shown = Page(page.write_page(*written))
    sources = [attributes["src"] for _, attributes in shown.tags if "src" in attributes]
    assert sources == ["data:image/png;base64," + base64.b64encode(PICTURE).decode()] * 4
    ids = [attributes["id"] for _, attributes in shown.tags if "id" in attributes]
    assert len(ids) == len(set(ids)) == 5  # the findings, the part, two experiments and the method
    assert {unquote(attributes["href"]) for attributes in shown.all("a")} == {f"#{each}" for each in ids}
    assert not shown.all("link") + shown.all("script")


def test_users_text_stays_text_in_the_page(written):
    shown = Page(page.write_page(*written))
    assert not shown.all("b") + shown.all("code") + shown.all("ol")
    assert shown.texts[0] == AWKWARD
    assert shown.all("img")[0]["alt"] == f"{AWKWARD}: curves"
    assert {words.count("探索") for words in shown.texts if words.count("探索") != words.count(AWKWARD)} == set()


def test_a_page_too_large_to_mail_keeps_only_its_open_figures(written, monkeypatch):
    monkeypatch.setattr(page, "MAILABLE", 1)
    html = page.write_page(*written)
    assert [image["alt"] for image in Page(html).all("img")] == [f"{AWKWARD}: curves"] * 2
    assert "see figures/findings/spread.png" in html


def test_latex_spells_out_what_it_would_misread():
    assert latex("Q₁ = 5% a_b") == r"Q\textsubscript{1} = 5\% a\_b"
    assert latex("探") == r"\unicodetext{探}{[U+63A2]}"


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and pdftotext")
def test_the_summary_compiles_with_no_package(tmp_path):
    agents = {f"a{n}": epsilon(0.25 * (n + 1), label=label) for n, label in enumerate(LABELS)}
    entry = {"environment": noiseless(-1, -2), "agents": agents}
    study = study_of({"plain": entry | {"steps": 50}, "varied": entry | {"vary": {"steps": [17, 23]}}})
    for name, experiment in study.experiments.items():
        (tmp_path / f"{name}.tex").write_text(write_latex(experiment, tables_of(experiment)), encoding="utf-8")
    everything = "\n".join(latex(chr(point)) for point in [*range(0x500), *range(0x1D00, 0x2300), 0xFF05])
    body = rf"\tiny\input{{plain}}\par\input{{varied}}\newpage {everything}"
    (tmp_path / "paper.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}", "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="latin-1", timeout=60, check=False)
    assert done.returncode == 0, done.stdout[-1500:]
    assert "Missing character" not in (tmp_path / "paper.log").read_text("latin-1")
    shown = subprocess.check_output(["pdftotext", "-l", "1", "paper.pdf", "-"], cwd=tmp_path, encoding="utf-8")
    for words in "[ε=0.1],α,Q1,", "*50%&a", "~c^2\\#1${x}", "[U+63A2U+7D22]ε", "Bestpossible", "steps", "23":
        assert words in "".join(shown.split())
