import shutil
import subprocess
import sys


def test_an_outside_project_builds_against_the_installed_package(desk):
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
    ):
        done = subprocess.run(command, cwd=desk.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    recipe = (desk / "built/build.ninja").read_text()
    assert "-ffp-contract=off" in recipe and str(desk.root) not in recipe.replace(sys.prefix, "")
