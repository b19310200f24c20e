import os
import re
import subprocess
import sys

import pytest


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.fixture
def checkout(desk):
    for name in ("scenarios", "docs", "README.md", "CMakeLists.txt"):
        (desk / name).symlink_to(desk.root / name)
    (desk / "build").symlink_to(os.path.dirname(desk.program))
    return desk


@pytest.mark.parametrize("name", ["tutorial", "results", "privacy", "traces"])
def test_the_commands_of_a_page_run(checkout, name):
    page = checkout.root / f"docs/{name}.md"
    if name == "tutorial":
        (checkout / "mine.json").write_text(blocks(page, "json")[-1])
    commands = re.sub(
        r"(?m)^(.*)# exits 1$", r"status=0; \1 || status=$?; test $status = 1", "".join(blocks(page, "sh"))
    )
    assert "hearsay" in commands
    script = 'set -exo pipefail; PATH="$PWD/build:$PATH"\n' + commands
    done = subprocess.run(["bash", "-c", script], cwd=checkout.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    for line in re.findall(r"(?m)^    (node \d+|  \w+ = .*)$", page.read_text()):
        assert line in done.stdout


def test_the_python_page_runs_and_shows_the_real_example(checkout):
    running, algorithm = blocks(checkout.root / "docs/python.md", "python")
    assert algorithm == (checkout.root / "docs/examples/my_dimix.py").read_text()
    environment = os.environ | {"PYTHONPATH": str(checkout.root / "build/python")}
    subprocess.run([sys.executable, "-c", running], cwd=checkout.folder, env=environment, check=True)


def test_the_cpp_page_quotes_the_real_example(desk):
    example = (desk.root / "docs/examples/cpp/main.cpp").read_text().split()
    for block in blocks(desk.root / "docs/cpp.md", "cpp"):
        assert " ".join(block.split()) in " ".join(example)


def test_the_reference_is_current(desk):
    assert desk("list", "--markdown").stdout == (desk.root / "docs/reference.md").read_text()


def test_links_lead_somewhere(desk):
    for page in [desk.root / "README.md", *desk.root.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name} links to {file}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
                assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
