import re


def list_folders(root):
    """In the order of their CMake targets. The bindings, the benchmarks and the public header come last."""
    folders = []
    for top in ("sim", "models", "tools"):
        declared = re.findall(r"^hearsay_folder\(([\w/]+)", (root / top / "CMakeLists.txt").read_text(), re.MULTILINE)
        folders += [f"{top}/{folder}" for folder in declared]
    return [*folders, "tools/python", "tools/bench", "tools/include"]


def list_sources(root):
    return [file for top in ("sim", "models", "tools") for file in (root / top).rglob("*.[ch]pp")]


def test_a_folder_includes_only_those_before_it(desk):
    folders = list_folders(desk.root)

    def rank(path):
        return folders.index(path.rpartition("/")[0].removesuffix("/simd"))

    sources = list_sources(desk.root)
    assert len(sources) > 100
    for file in sources:
        for header in re.findall(r'#include "(.*)"', file.read_text()):
            assert rank(header) <= rank(str(file.relative_to(desk.root))), f"{file} includes {header}"


def test_learning_and_caching_do_not_include_each_other(desk):
    for library, other in (("learning", "caching"), ("caching", "learning")):
        for file in (desk.root / "models" / library).rglob("*.[ch]pp"):
            assert f'#include "models/{other}/' not in file.read_text(), file
