"""The manual's `rarebird` commands and Python run as they are written, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from rarebird.recipe import parse_recipe
from tests.support import ROOT, make_table

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These set up or serve; the tests of the DAGs, the cluster and the install run them.
TESTED_ELSEWHERE = ("make ", "pip ", "scripts/airflow ")


def examples(page):
    return re.findall(r"^```(sh|python|yaml)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_its_examples_run(page, rarebird):
    for seed, name in enumerate(("claims", "new-claims", "may", "june")):
        make_table(1000, seed).rename(columns={"label": "fraud"}).to_csv(f"{name}.csv", index_label="claim_id")
    names = {}
    for language, text in examples(page):
        if language == "python":
            exec(text, names)
        elif language == "yaml":
            parse_recipe(text, Path("recipe.yaml"))
        else:
            for line in (line for line in text.splitlines() if not line.startswith(TESTED_ELSEWHERE)):
                program, *arguments = shlex.split(line, comments=True)
                outcome = rarebird(*arguments)
                assert (program, outcome.code) == ("rarebird", 0), outcome.err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
