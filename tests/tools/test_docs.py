import json
import os
import re
import subprocess
import sys

import pytest
from conftest import need_module


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.fixture
def checkout(desk):
    for name in ("scenarios", "docs", "README.md", "CMakeLists.txt"):
        (desk / name).symlink_to(desk.root / name)
    (desk / "build").symlink_to(os.path.dirname(desk.program))
    return desk


@pytest.mark.parametrize(
    "name", ["tutorial", "results", "privacy", "caching", "traces", "media", "mobility", "statistics"]
)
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


@pytest.mark.parametrize("name", ["python", "python-protocols", "python-parts", "python-models", "training", "caching"])
def test_the_code_of_a_python_page_runs(checkout, name):
    if name == "python-models":
        need_module("torch")
    checkout("example", "first")
    (checkout / "page.py").write_text("\n".join(blocks(checkout.root / f"docs/{name}.md", "python")))
    assert "ok" in checkout.python("page.py").stdout


def test_the_python_page_shows_the_real_example(desk):
    assert (desk.root / "docs/examples/my_dimix.py").read_text() in blocks(desk.root / "docs/python.md", "python")


def test_the_transformer_example_learns_and_orders_the_methods_by_their_traffic(desk):
    need_module("torch")
    (desk / "text.txt").write_text("the quick brown fox jumps over the lazy dog. " * 100)
    desk.python(desk.root / "docs/examples/char_transformer.py", "text.txt", "--steps", "50", "--out", "out")
    metrics = {run["variant"]: run["metrics"] for run in json.loads((desk / "out/summary.json").read_text())["runs"]}
    # Each step takes 1 s, and six quarters of 32 Gbit at 100 Mbit/s.
    assert metrics["all-reduce"]["hours"] == pytest.approx(50 * 481 / 3600, rel=1e-3)
    assert metrics["DiLoCo"]["hours"] < metrics["PowerSGD"]["hours"] < metrics["all-reduce"]["hours"] / 5
    assert all(each["perplexity"] < 14 for each in metrics.values())  # there are 28 characters


def test_the_notebook_runs(desk, monkeypatch):
    nbclient, nbformat = need_module("nbclient"), need_module("nbformat")
    monkeypatch.setenv("PYTHONPATH", str(desk.root / "build/python"))
    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(desk / "jupyter"))
    notebook = nbformat.read(desk.root / "docs/examples/tutorial.ipynb", 4)
    client = nbclient.NotebookClient(notebook, timeout=300, resources={"metadata": {"path": desk.folder}})
    client.km = client.create_kernel_manager()
    client.km.kernel_spec.argv[0] = sys.executable
    client.execute()
    assert "&lt;svg" in notebook.cells[7].outputs[-1].data["text/html"]
    runs = json.loads((desk / "results/notebook/summary.json").read_text())["runs"]
    plain, mine = runs[0]["metrics"], runs[3]["metrics"]
    assert mine["accuracy"] > 0.7 and mine["bits"] < plain["bits"] / 30 and mine["farthest"] > 0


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


def test_the_first_examples_of_the_pages_run(desk):
    def first(name, number=0):
        block = blocks(desk.root / f"docs/{name}.md", "json")[number]
        return json.loads(block if block.startswith("{") else "{" + block + "}")

    (desk / "cities.txt").write_text((desk.root / "scenarios/tutorial/cities.txt").read_text())
    (desk / "survey.csv").write_text("height,species\n" + "".join(f"{row % 3},tree {row % 3}\n" for row in range(60)))
    base, learning = first("scenarios"), first("scenarios") | first("data")
    clients = {"network": {"topology": {"type": "server", "clients": 60}}}
    for scenario in (
        base | first("scenarios", 1) | first("scenarios", 2),
        learning | first("metrics", 1),
        learning | first("privacy") | {"problem": learning["problem"] | {"batch": 2}},
        learning | clients | first("privacy", 1),
        base | first("methods"),
        base | first("methods", 1),
        first("training"),
        first("caching"),
    ):
        (desk / "page.json").write_text(json.dumps(scenario))
        runs = desk.runs("page.json")
        assert {run["status"] for run in runs} == {"ok"}
    assert runs[0]["metrics"]["load"] == 1
