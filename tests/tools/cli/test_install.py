import json
import shutil
import subprocess
import sys
import zipfile

import pytest


@pytest.fixture
def release_1(desk):
    """The examples and the scenarios of the first release, as they were."""
    zipfile.ZipFile(desk.root / "tests/formats/release-1.zip").extractall(desk / "old")
    return desk / "old"


def test_outside_projects_of_today_and_of_release_1_build_against_the_installed_package(desk, release_1):
    shutil.copytree(desk.root / "docs/examples/cpp", desk / "mine")
    options = ["-G", "Ninja", f"-DCMAKE_PREFIX_PATH={desk / 'prefix'}"]
    for command in (
        ["cmake", "--install", desk.root / "build", "--prefix", desk / "first"],
        ["mv", "first", "prefix"],
        ["cmake", "-S", "mine", "-B", "built", *options],
        ["cmake", "--build", "built"],
        ["built/my_hearsay", "check", "mine/momentum.json"],
        ["built/my_hearsay", "check", "mine/bus.json"],
        ["built/my_hearsay", "check", "--short", "prefix/share/hearsay/scenarios/tutorial/first.json"],
        ["cmake", "-S", release_1 / "docs/examples/cpp", "-B", "built-old", *options],
        ["cmake", "--build", "built-old"],
        ["built-old/my_hearsay", "check", release_1 / "docs/examples/cpp/momentum.json"],
    ):
        done = subprocess.run(command, cwd=desk.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    recipe = (desk / "built/build.ninja").read_text()
    assert "-ffp-contract=off" in recipe and str(desk.root) not in recipe.replace(sys.prefix, "")


def test_python_programs_of_release_1_run(desk, release_1):
    examples = release_1 / "docs/examples"

    def runs(scenario, program):
        return json.loads(desk.scripted("run", scenario, "--import", examples / program, "--json").stdout)["runs"]

    built_in, own = (run["metrics"] for run in runs(examples / "my_dimix.json", "my_dimix.py"))
    assert own["bits"] == built_in["bits"] and own["loss"] == pytest.approx(built_in["loss"], rel=1e-5)

    gossip = desk.scenario("gossip.json", algorithm={"type": "my_gossip", "step": 0.05}, stop={"time": "4s"})
    # Four Poisson clocks of 100 a second.
    assert runs(gossip, "my_gossip.py")[0]["metrics"]["messages"] == pytest.approx(1600, abs=160)

    private = desk.scenario(
        "private.json",
        problem={
            "type": "least_squares",
            "data": {"type": "synthetic_regression", "samples": 80, "features": 3},
            "batch": 5,
        },
        algorithm={"type": "my_private", "step": 0.1, "privacy": {"clip": 1, "epsilon": 2}},
    )
    assert runs(private, "my_private.py")[0]["metrics"]["epsilon"] == pytest.approx(2)


def test_the_scenarios_of_release_1_keep_their_fingerprints_or_say_why_not(desk, release_1):
    # The changelog names these corrections: the delivery of coded caching, CHOCO-SGD's sums, and tuning.
    corrected = ["caching", "baselines/compressed-skewed.json", "tutorial/first.json", "privacy/equal-budgets.json"]
    for name in corrected:
        report = desk("check", "--short", release_1 / "scenarios" / name, status=1).stdout
        findings = [line for line in report.splitlines() if line.startswith("  found")]
        assert findings and all("another behaviour version" in line for line in findings)
    for scenario in release_1.glob("scenarios/*/*.json"):
        if any(name in str(scenario.relative_to(release_1)) for name in corrected):
            continue
        loses_messages = scenario.stem in ("partition", "blow-up")
        desk("check", "--short", scenario, *(["--set", "algorithm.on_missing=keep_own"] if loses_messages else []))
