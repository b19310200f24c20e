"""Turns a wheel and an installed tree, which need this conda environment, into packages that need only glibc.

Usage: make_packages.py WHEEL BUILD_FOLDER INSTALLED_FOLDER OUTPUT_FOLDER PYTHON...
"""

import json
import platform
import re
import shutil
import struct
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


def demote_unique_symbols(file: Path) -> None:
    """Changes the GNU_UNIQUE symbols of a 64-bit ELF file to weak ones.

    The loader shares a unique symbol across the whole process. NumPy loads another copy of libstdc++, and the two
    copies would then share the indices of their locale facets, which crashes stream output.
    """
    dynamic_symbols, symbol_bytes, weak, unique = 11, 24, 2, 10
    elf = bytearray(file.read_bytes())
    [sections] = struct.unpack_from("=Q", elf, 0x28)
    section_bytes, section_count = struct.unpack_from("=HH", elf, 0x3A)
    for section in range(section_count):
        kind, start, size = struct.unpack_from("=4xI16xQQ", elf, sections + section * section_bytes)
        if kind != dynamic_symbols:
            continue
        for info in range(start + 4, start + size, symbol_bytes):  # the binding is in the high four bits of st_info
            if elf[info] >> 4 == unique:
                elf[info] = weak << 4 | elf[info] & 0xF
    file.write_bytes(elf)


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
        demote_unique_symbols(file)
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


def make_wheel(template: Path, build: Path, python: Path, work: Path) -> Path:
    """Copies the template wheel, with the compiled module and the tags for this interpreter."""
    abi = output_of(python, "-I", "-c", "import sysconfig; print(sysconfig.get_config_var('SOABI'))").strip()
    output_of("wheel", "unpack", template, "--dest", work)
    [unpacked] = work.iterdir()
    [template_module] = unpacked.glob("hearsay/_core*.so")
    template_module.unlink()
    module = Path(shutil.copy(build / f"wheel-modules/_core.{abi}.so", template_module.parent))
    glibc = make_self_contained(module, module.parent / "lib", "/lib")

    version = abi.split("-")[1]  # as in cpython-312-x86_64-linux-gnu
    tag = f"cp{version}-cp{version}-manylinux_{glibc}_{platform.machine()}"
    [description] = unpacked.glob("*.dist-info/WHEEL")
    description.write_text(re.sub(r"(?m)^Tag: .*$", f"Tag: {tag}", description.read_text()))
    output_of("wheel", "pack", unpacked, "--dest-dir", work)
    [wheel] = work.glob("*.whl")
    return wheel


def check_wheel(wheel: Path, python: Path, work: Path) -> None:
    """Installs the wheel into a temporary folder for this interpreter, and runs an example with it."""
    install = ["install", "--quiet", "--root-user-action=ignore", "--no-index", "--no-deps", "--target", work]
    output_of("pip", "--python", python, *install, wheel)
    for arguments in (["example", "first"], ["check", "--short", "first.json"]):
        subprocess.run([python, "-E", "-m", "hearsay", *arguments], cwd=work, stdout=subprocess.DEVNULL, check=True)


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
    template, build, installed, out, *pythons = map(Path, sys.argv[1:])
    out.mkdir(exist_ok=True)
    for python in pythons:
        with tempfile.TemporaryDirectory() as work:
            wheel = make_wheel(template, build, python, Path(work, "wheel"))
            check_wheel(wheel, python, Path(work, "check"))
            print("Wrote", shutil.copy(wheel, out), flush=True)
    with tempfile.TemporaryDirectory() as work:
        make_archive(installed, "-".join(template.name.split("-")[:2]), Path(work), out)


if __name__ == "__main__":
    main()
