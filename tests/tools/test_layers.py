import re

# A folder may include its own headers and those of the folders before it.
ORDER = [
    "sim",
    "models/network",
    "models/links",
    "models/codecs",
    "models/media",
    "models/privacy",
    "models/problems",
    "models/rounds",
    "models/learning",
    "models/caching",
    "tools/study",
    "tools/report",
    "tools/replay",
    "tools/cli",
    "tools",
]


def rank(path):
    return next(at for at, folder in enumerate(ORDER) if path.startswith(folder + "/"))


def test_includes_point_one_way(desk):
    files = [file for top in ("sim", "models", "tools") for file in (desk.root / top).rglob("*.[ch]pp")]
    assert len(files) > 100
    for file in files:
        for header in re.findall(r'#include "(.*)"', file.read_text()):
            assert rank(header) <= rank(str(file.relative_to(desk.root))), f"{file} includes {header}"
