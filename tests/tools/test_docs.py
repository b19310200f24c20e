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


COMMAND_PAGES = [
    "tutorials/first-study",
    *(f"how-to/{name}" for name in ("bundles", "cluster", "debugging", "resume")),
    *(f"explanation/{name}" for name in ("caching", "media", "mobility", "privacy", "statistics")),
    "reference/commands",
]

# The pages of one entry run as one script.
PYTHON_PAGES = [
    "python python-algorithms",
    "python-protocols",
    "python-parts",
    "python-models",
    "training",
    "cluster",
    "caching-schemes",
]


@pytest.mark.parametrize("name", COMMAND_PAGES)
def test_the_commands_of_a_page_run(checkout, name):
    page = checkout.root / f"docs/{name}.md"
    if name == "tutorials/first-study":
        (checkout / "mine.json").write_text(blocks(page, "json")[-1])
    if name == "how-to/cluster" and "hearsay example first" not in page.read_text():
        checkout("example", "first")
    commands = re.sub(
        r"(?m)^(.*)# exits 1$", r"status=0; \1 || status=$?; test $status = 1", "".join(blocks(page, "sh"))
    )
    assert "hearsay" in commands
    script = 'set -exo pipefail; PATH="$PWD/build:$PATH"\n' + commands
    done = subprocess.run(["bash", "-c", script], cwd=checkout.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    for line in re.findall(r"(?m)^    (node \d+|  \w+ = .*)$", page.read_text()):
        assert line in done.stdout


@pytest.mark.parametrize("name", PYTHON_PAGES)
def test_the_code_of_a_python_page_runs(checkout, name):
    if name == "python-models":
        need_module("torch")
    checkout("example", "first")
    code = [block for page in name.split() for block in blocks(checkout.root / f"docs/how-to/{page}.md", "python")]
    (checkout / "page.py").write_text("\n".join(code))
    assert "ok" in checkout.python("page.py").stdout


def test_the_python_page_shows_the_real_example(desk):
    shown = blocks(desk.root / "docs/how-to/python-algorithms.md", "python")
    assert (desk.root / "docs/examples/my_dimix.py").read_text() in shown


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
    for block in blocks(desk.root / "docs/how-to/cpp.md", "cpp"):
        assert " ".join(block.split()) in " ".join(example)


def test_the_component_reference_is_current(desk):
    script = desk.root / "tools/docs/component_reference.py"
    listing = desk("list", "--markdown").stdout
    subprocess.run([sys.executable, script, desk / "components"], input=listing.encode(), check=True)
    assert desk.files("components") == desk.files(desk.root / "docs/reference/components"), f"see {script}"


def test_the_component_reference_keeps_every_key(desk):
    """Each row of the listing is in its component's section, or is a shared key that the section names."""
    for text in desk("list", "--markdown").stdout.split("\n## ")[2:]:
        page = (desk.root / f"docs/reference/components/{text.split()[0]}.md").read_text()
        sections = dict(each.split("\n", 1) for each in re.sub(r"\[([\w ]+)\]\(.*?\)", r"\1", page).split("\n## "))
        for component in text.split("\n### ")[1:]:
            own, _, named = sections[component.split()[0]].partition("Shared keys:")
            for row, key in re.findall(r"(?m)^(\| `(\w+).*?)(?:\. Its keys are as for .*| \|)$", component):
                assert row in own or (f"`{key}`" in named and row in sections["Shared keys"])


def test_the_first_examples_of_the_pages_run(desk):
    def first(name, number=0):
        block = blocks(desk.root / f"docs/{name}.md", "json")[number]
        return json.loads(block if block.startswith("{") else "{" + block + "}")

    (desk / "cities.txt").write_text((desk.root / "scenarios/tutorial/cities.txt").read_text())
    (desk / "survey.csv").write_text("height,species\n" + "".join(f"{row % 3},tree {row % 3}\n" for row in range(60)))
    base, learning = first("reference/scenarios"), first("reference/scenarios") | first("how-to/data")
    clients = {"network": {"topology": {"type": "server", "clients": 60}}}
    for scenario in (
        base | first("how-to/studies") | first("how-to/studies", 1),
        learning | first("reference/metrics", 1),
        learning | first("explanation/privacy") | {"problem": learning["problem"] | {"batch": 2}},
        learning | clients | first("explanation/privacy", 1),
        base | first("explanation/methods"),
        base | first("explanation/methods", 1),
        first("how-to/training"),
        first("explanation/caching"),
    ):
        (desk / "page.json").write_text(json.dumps(scenario))
        runs = desk.runs("page.json")
        assert {run["status"] for run in runs} == {"ok"}
    assert runs[0]["metrics"]["load"] == 1
