import os
import shutil
import subprocess
import sys

import pytest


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

    [config] = (desk / "prefix").rglob("hearsay-config.cmake")
    done, printed = find_hearsay(desk, "QUIET", f"-Dhearsay_DIR={config.parent}")
    assert (done.returncode, printed) == (0, "") and "has the target" in done.stdout, done.stdout


def find_hearsay(desk, arguments, *options, languages="CXX", env=None):
    """Configures a project that looks for the package. Returns the process, and what find_package has printed."""
    package = desk / "package"
    package.mkdir()
    for name in ("hearsay-config.cmake", "dependencies.cmake"):
        shutil.copy(desk.root / "tools/cmake" / name, package)
    (package / "hearsay-targets.cmake").write_text("include_guard()\nadd_library(hearsay::hearsay INTERFACE IMPORTED)")
    (desk / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(mine {languages})
        message(STATUS "<search>")
        find_package(hearsay {arguments})
        find_package(hearsay {arguments})
        message(STATUS "</search>")
        message(STATUS "found=${{hearsay_FOUND}} reason=${{hearsay_NOT_FOUND_MESSAGE}}")
        if(TARGET hearsay::hearsay)
          message(STATUS "has the target")
        endif()
    """)
    done = subprocess.run(
        ["cmake", "-S", ".", "-B", "searched", "-G", "Ninja", f"-Dhearsay_DIR={package}", *options],
        cwd=desk.folder,
        env=os.environ | {"CMAKE_PREFIX_PATH": os.environ.get("CONDA_PREFIX", "")} | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return done, done.stdout.partition("<search>\n")[2].partition("-- </search>")[0]


def test_a_quiet_search_prints_nothing(desk):
    done, printed = find_hearsay(desk, "QUIET")
    assert (done.returncode, printed) == (0, ""), done.stdout
    assert "found=1" in done.stdout and "has the target" in done.stdout


@pytest.mark.parametrize(
    ("reason", "options", "settings"),
    [
        ("fmt 9 or later", "-DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON", {}),
        ("pkg-config", "-DPKG_CONFIG_EXECUTABLE=/bin/false", {}),
        ("COIN-OR Clp", "-DPKG_CONFIG_ARGN=--env-only", {"env": {"PKG_CONFIG_PATH": "", "CMAKE_PREFIX_PATH": ""}}),
        ("libharu", "-DCMAKE_FIND_ROOT_PATH=/nowhere -DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY", {}),
        ("a C++ compiler", "-Wdev", {"languages": "NONE"}),
    ],
)
def test_a_quiet_search_survives_a_missing_dependency(desk, reason, options, settings):
    done, printed = find_hearsay(desk, "QUIET", *options.split(), **settings)
    assert (done.returncode, printed) == (0, ""), done.stdout
    assert reason in done.stdout.partition("found=0 reason=")[2] and "has the target" not in done.stdout


@pytest.mark.parametrize(("arguments", "status"), [("", 0), ("REQUIRED", 1)])
def test_any_other_search_names_the_missing_dependency(desk, arguments, status):
    done, printed = find_hearsay(desk, arguments, "-DCMAKE_DISABLE_FIND_PACKAGE_TBB=ON")
    assert done.returncode == status and "not found: TBB" in " ".join(printed.split()), done.stdout


UBUNTU = 'ID=ubuntu\nID_LIKE=debian\nVERSION_ID="24.04"\n'

# Each mock appends its command line to the file `calls`. The file `installed` lists the installed packages.
MOCKS = {
    "id": '[[ $1 == -u ]] && echo "${MOCK_UID:-0}" || echo "${MOCK_GROUPS:-root}"',
    "sudo": '[[ $1 != -n ]] && exec "$@"',
    "dpkg-query": 'grep -qxFe "${@: -1}" installed && echo installed',
    "apt-cache": '[[ " ${MOCK_UNKNOWN:-} " == *" $2 "* ]] || echo "  Candidate: 1.0"',
    "apt-get": """
        [[ $2 == update ]] && exit "${MOCK_UPDATE_STATUS:-0}"
        for word; do [[ " ${MOCK_UNKNOWN:-} ${MOCK_BROKEN:-} " == *" $word "* ]] && exit 100; done
        printf '%s\\n' "$@" >>installed""",
    "cmake": "",
    "micromamba": "[[ $1 != env ]] || mkdir build-env",
}


class MockSystem:
    """A copy of the build scripts, with a PATH on which no real package manager or compiler exists."""

    def __init__(self, desk):
        self.desk = desk
        for folder in ("bin", "tools"):
            (desk / folder).mkdir()
        for name in ("tools/build", "tools/package", "tools/packages.sh", "environment.yml", "pyproject.toml"):
            shutil.copy(desk.root / name, desk / name)
        for name in (
            "dirname",
            "grep",
            "sed",
            "env",
            "nproc",
            "head",
            "cmp",
            "rm",
            "cp",
            "mkdir",
            "getconf",
            "cut",
            "sort",
        ):
            (desk / "bin" / name).symlink_to(shutil.which(name))
        for name, code in MOCKS.items():
            (desk / "bin" / name).write_text(f'#!/bin/bash\necho "{name} $*" >>calls\n{code}\n')
            (desk / "bin" / name).chmod(0o755)
        (desk / "installed").touch()

    def run(self, *command, release=UBUNTU, status=0, **variables):
        """Returns the script's messages, and the commands that it has called."""
        (self.desk / "os-release").write_text(release)
        (self.desk / "calls").write_text("")
        environment = {"PATH": str(self.desk / "bin"), "HEARSAY_OS_RELEASE": "os-release"} | variables
        done = subprocess.run(command, cwd=self.desk.folder, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stderr, (self.desk / "calls").read_text()

    def has(self, package):
        return package in (self.desk / "installed").read_text().split()


@pytest.fixture
def system(desk):
    return MockSystem(desk)


@pytest.mark.parametrize(
    ("release", "uses_apt"),
    [
        ('ID=debian\nVERSION_ID="13"\n', True),
        (UBUNTU, True),
        ('ID="ubuntu"\n', True),
        ('ID=linuxmint\nID_LIKE="ubuntu debian"\n', True),
        ("ID=elementary\nID_LIKE=ubuntu\n", True),
        ('ID="rocky"\nID_LIKE="rhel centos fedora"\n', False),
        ('ID=notdebian\nNAME="like debian"\nVERSION_ID=debian\n', False),
        ("", False),
    ],
)
def test_the_build_uses_apt_on_debian_and_its_derivatives(system, release, uses_apt):
    _, calls = system.run("tools/build", release=release)
    assert system.has("libhpdf-dev") == system.has("dataset-fashion-mnist") == ("cmake --build" in calls) == uses_apt
    assert ("micromamba run" in calls) != uses_apt


def test_a_user_needs_sudo_for_apt_unless_the_packages_are_installed(system):
    user = {"MOCK_UID": "1000", "MOCK_GROUPS": "users no-sudo"}
    assert "micromamba run" in system.run("tools/build", **user)[1]
    messages, calls = system.run(
        "tools/build", MOCK_UID="1000", MOCK_GROUPS="users sudo", MOCK_UNKNOWN="libspectra-dev"
    )
    assert "Installing with sudo" in messages and "sudo env" in calls
    _, calls = system.run("tools/build", **user)
    assert "cmake --build" in calls and "apt-get" not in calls


def test_the_build_goes_on_without_optional_packages(system):
    missing = {"MOCK_UNKNOWN": "dataset-fashion-mnist"}
    messages, calls = system.run("tools/build", MOCK_BROKEN="libspectra-dev", MOCK_UPDATE_STATUS="100", **missing)
    assert "without these optional packages: libspectra-dev" in messages and "cmake --build" in calls
    system.run("tools/build", **missing)
    assert system.has("libspectra-dev") and not system.has("dataset-fashion-mnist")
    assert "apt-get" not in system.run("tools/build", **missing)[1]


def test_a_missing_required_package_is_named(system):
    messages, calls = system.run("tools/build", status=2, MOCK_UNKNOWN="libhpdf-dev libcli11-dev")
    assert "required packages: libcli11-dev libhpdf-dev\n" in messages and "universe" in messages
    assert "cmake --build" not in calls


def test_the_user_can_choose_the_source_of_packages(system):
    assert "micromamba run" in system.run("tools/build", HEARSAY_PACKAGES="conda")[1]
    assert "must be apt or conda" in system.run("tools/build", status=2, HEARSAY_PACKAGES="yum")[0]
    (system.desk / "bin/micromamba").unlink()
    assert "Put micromamba, mamba or conda on the PATH" in system.run("tools/build", release="ID=arch", status=2)[0]
    assert "cmake --build" in system.run("tools/build", release="ID=arch", HEARSAY_PACKAGES="apt")[1]


def test_wheels_are_built_for_the_supported_versions_of_python(system):
    assert "tools/package 3.11 3.12 3.13 3.14" in system.run("tools/package")[1]
    assert system.run("tools/package", "3.13")[1].endswith("tools/package 3.13\n")
    assert "one of: 3.11 3.12" in system.run("tools/package", "3.9", status=2)[0]
