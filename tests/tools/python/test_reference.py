"""docs/reference/python.md is generated from the docstrings."""

import re
import subprocess
import sys

from conftest import ROOT

import hearsay

PAGE = (ROOT / "docs/reference/python.md").read_text(encoding="utf-8")


def test_the_page_equals_the_output_of_its_generator():
    printed = subprocess.check_output([sys.executable, ROOT / "tools/docs/python_reference.py"], encoding="utf-8")
    assert printed == PAGE, "run: python3 tools/docs/python_reference.py > docs/reference/python.md"


def test_every_exported_name_has_one_heading():
    assert sorted(re.findall(r"(?m)^### (?:class )?`(\w+)`$", PAGE)) == sorted(hearsay.__all__)
