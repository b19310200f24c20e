"""Turns a wheel and an installed tree, which need this conda environment, into packages that need only glibc."""

import json
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ENVIRONMENT = Path(sys.prefix).resolve()


def output_of(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


def libraries_of(binary: Path) -> dict[str, Path]:
    """By the name under which it is loaded, each library that the binary needs from the environment."""
    listing = output_of("env", f"LD_LIBRARY_PATH={ENVIRONMENT / 'lib'}", "ldd", binary)
    found = {name: Path(path).resolve() for name, path in re.findall(r"(\S+) => (/\S+)", listing)}
    return {name: path for name, path in found.items() if path.is_relative_to(ENVIRONMENT)}


def copy_licences(libraries: set[Path], folder: Path) -> None:
    """Of the packages that hold these libraries, and of those that were built in."""
    built_in = {
        "libboost-headers",
        "eigen",
        "nlohmann_json",
        "cli11",
        "xxhash",
        "matplotlib-base",
    }  # the last for its font
    for record in (ENVIRONMENT / "conda-meta").glob("*.json"):
        package = json.loads(record.read_text())
        if package["name"] not in built_in and libraries.isdisjoint(ENVIRONMENT / file for file in package["files"]):
            continue
        target = folder / package["name"]
        target.mkdir(parents=True)
        (target / "NOTICE").write_text(
            f"{package['name']} {package['version']} of conda-forge: {package.get('license')}\n"
        )
        texts = Path(package.get("extracted_package_dir") or package["link"]["source"]) / "info/licenses"
        if texts.is_dir():
            shutil.copytree(texts, target, dirs_exist_ok=True)


def make_self_contained(binary: Path, folder: Path, way_to_folder: str) -> str:
    """Copies the libraries under new names, so that none is taken for one that a process has loaded already.

    Returns the oldest version of glibc that will do, as in 2_28.
    """
    libraries = libraries_of(binary)
    # One file may be needed under several names, of which ldd lists one.
    aliases = {file.name: file.resolve() for file in (ENVIRONMENT / "lib").glob("*.so*")}
    copies = {path: folder / f"hearsay-{path.name}" for path in libraries.values()}
    folder.mkdir(parents=True, exist_ok=True)
    for path, copy in copies.items():
        shutil.copy(path, copy)
    versions = set()
    for file in [binary, *copies.values()]:
        subprocess.run(["strip", "--strip-unneeded", file], check=True)
        if file != binary:
            output_of("patchelf", "--set-soname", file.name, file)
        for needed in output_of("patchelf", "--print-needed", file).split():
            if aliases.get(needed) in copies:
                output_of("patchelf", "--replace-needed", needed, copies[aliases[needed]].name, file)
        output_of(
            "patchelf", "--force-rpath", "--set-rpath", "$ORIGIN" + (way_to_folder if file == binary else ""), file
        )
        versions |= {int(minor) for minor in re.findall(rb"GLIBC_2\.(\d+)", file.read_bytes())}
    copy_licences(set(copies), folder / "licences")
    return f"2_{max(versions)}"


def make_wheel(wheel: Path, work: Path, out: Path) -> None:
    output_of("wheel", "unpack", wheel, "--dest", work)
    [unpacked] = work.iterdir()
    [module] = unpacked.glob("hearsay/_core*.so")
    glibc = make_self_contained(module, module.parent / "lib", "/lib")
    [description] = unpacked.glob("*.dist-info/WHEEL")
    description.write_text(description.read_text().replace("-linux_", f"-manylinux_{glibc}_"))
    print(output_of("wheel", "pack", unpacked, "--dest-dir", out).strip())


def make_archive(installed: Path, name: str, work: Path, out: Path) -> None:
    top = work / name
    shutil.copytree(installed / "share", top / "share")
    shutil.copytree(installed / "bin", top / "libexec")
    (top / "share/doc/hearsay/scenarios").symlink_to("../../hearsay/scenarios")  # the manual links to them
    (top / "bin").mkdir()
    shutil.copy(Path(__file__).with_name("launcher"), top / "bin/hearsay")
    glibc = make_self_contained(top / "libexec/hearsay", top / "lib", "/../lib")
    archive = out / f"{name}-glibc_{glibc}-{platform.machine()}"
    print("Wrote", shutil.make_archive(str(archive), "gztar", work, name))


def main() -> None:
    wheel, installed, out = map(Path, sys.argv[1:])
    out.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        make_wheel(wheel, Path(work, "wheel"), out)
        make_archive(installed, "-".join(wheel.name.split("-")[:2]), Path(work, "archive"), out)


if __name__ == "__main__":
    main()
