"""The examples run, and so does each page's Python code, from top to bottom."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def code_of(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.S))


def run(script, folder):
    done = subprocess.run(
        [sys.executable, script], cwd=folder, capture_output=True, text=True, timeout=400
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_an_example(example, lava, tmp_path):
    assert run(example, tmp_path).strip()


@pytest.mark.parametrize("page", list(filter(code_of, PAGES)), ids=lambda path: path.stem)
def test_a_pages_code(page, layout, lava, tmp_path):
    # STEMNIST("data") finds this, and so downloads nothing.
    shutil.copytree(layout, tmp_path / "data")
    (tmp_path / "page.py").write_text(code_of(page), encoding="utf-8")
    assert run(tmp_path / "page.py", tmp_path).strip()


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_a_pages_links(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
