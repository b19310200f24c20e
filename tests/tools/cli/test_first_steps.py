import functools
import gzip
import http.server
import os
import threading

import pytest
from conftest import FASHION_FOLDER, need


def test_every_example_is_listed_and_is_whole_where_it_is_copied(desk):
    listed = [line.split() for line in desk("example").stdout.splitlines()[:-2] if not line.startswith(" ")]
    shipped = desk.root / "scenarios"
    assert {f"{name}.json" for name, *_ in listed} == {
        str(path.relative_to(shipped)) for path in shipped.glob("*/*.json")
    }
    for name, *needs in listed:
        stem = name.partition("/")[2]
        desk("example", stem, "--out", name)
        assert (desk / name / f"{stem}.json").read_bytes() == (shipped / f"{name}.json").read_bytes()
        assert bool(needs) == ('"fashion_mnist"' in (shipped / f"{name}.json").read_text())
    for name in ("caching/real-files/real-files", "tutorial/first/first"):
        desk("check", "--short", f"{name}.json")
    assert (desk / "media/overlays/backbone.txt").exists()


def test_an_example_never_replaces_an_edited_file(desk):
    assert "hearsay run first.json" in desk("example", "first").stdout
    desk("example", "tutorial/first.json")
    (desk / "first.json").write_text("mine")
    assert "already exists with different contents" in desk("example", "first", status=2).stderr
    assert (desk / "first.json").read_text() == "mine"
    assert 'Did you mean "first"' in desk("example", "frist", status=2).stderr


@pytest.fixture
def mirror(desk):
    (desk / "served").mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=desk / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def fetch(desk, name, mirror, status=0):
    return desk("fetch", name, "--from", mirror, status=status, env={"HEARSAY_DATA": "data", "no_proxy": "127.0.0.1"})


def test_fetched_data_is_found_and_is_fetched_once(desk, mirror):
    need(FASHION_FOLDER.is_dir(), "Debian's copy of Fashion-MNIST")
    for file in FASHION_FOLDER.iterdir():
        (desk / "served" / file.name).symlink_to(file)
    assert fetch(desk, "fashion_mnist", mirror).stderr.count("Downloading") == 4
    assert fetch(desk, "fashion_mnist", mirror).stderr == ""
    problem = {"type": "softmax", "data": {"type": "fashion_mnist", "samples": 40}}
    desk(
        "run",
        desk.scenario(problem=problem, stop={"rounds": 1}),
        "--trace",
        "--out",
        "out",
        env={"HEARSAY_DATA": "data"},
    )

    damaged = desk / "data/fashion_mnist/t10k-labels-idx1-ubyte.gz"
    damaged.write_bytes(damaged.read_bytes()[:100])
    assert "Delete or rename" in fetch(desk, "fashion_mnist", mirror, status=2).stderr
    desk("run", "s.json", env={"HEARSAY_DATA": "data"}, status=2)


@pytest.mark.parametrize(
    ("name", "file"), [("mnist", "t10k-images-idx3-ubyte.gz"), ("cifar10", "cifar-10-binary.tar.gz")]
)
def test_a_missing_or_wrong_file_is_not_kept(desk, mirror, name, file):
    assert "the download failed" in fetch(desk, name, mirror, status=2).stderr
    for contents in (b"<html>Sign in</html>", gzip.compress(b"other data")):
        (desk / "served" / file).write_bytes(contents)
        assert "SHA-256" in fetch(desk, name, mirror, status=2).stderr
    assert list((desk / "data" / name).iterdir()) == []


# Accepts only options that curl 7.29 has. That version takes a size only in bytes.
OLD_CURL = """#!/bin/bash
while (($#)); do
    case $1 in
        --fail | --silent | --show-error | --location | --globoff) ;;
        --connect-timeout | --max-filesize)
            [[ $2 =~ ^[0-9]+$ ]] || { echo "curl: option $1: expected a proper numerical parameter" >&2; exit 2; }
            [[ $1 == --max-filesize ]] && limit=$2
            shift ;;
        --url) file=${2#file://}; shift ;;
        *) echo "curl: option $1: is unknown" >&2; exit 2 ;;
    esac
    shift
done
(($(stat -Lc %s "$file") <= limit)) && echo "old curl" >&2 && cat "$file"
"""


def test_fetch_works_with_an_old_curl(desk):
    need(FASHION_FOLDER.is_dir(), "Debian's copy of Fashion-MNIST")
    (desk / "curl").write_text(OLD_CURL)
    (desk / "curl").chmod(0o755)
    environment = {"HEARSAY_DATA": "data", "PATH": f"{desk.folder}:{os.environ['PATH']}"}
    done = desk("fetch", "fashion_mnist", "--from", FASHION_FOLDER.as_uri(), env=environment)
    assert done.stderr.count("old curl") == 4 and "checksums are correct" in done.stdout


def test_fetch_says_when_curl_is_missing(desk):
    environment = {"HEARSAY_DATA": "data", "PATH": str(desk.folder)}
    assert "cannot run curl" in desk("fetch", "mnist", "--from", desk.folder.as_uri(), env=environment, status=2).stderr


def test_the_help_names_the_values_of_options(desk):
    shown = desk("run", "--help").stdout
    assert "--threads N" in shown and "--set KEY=VALUE" in shown and "UINT" not in shown
