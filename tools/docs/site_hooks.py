"""MkDocs hooks that copy linked files from outside docs/ into the site, under repository/.

A link such as ../scenarios/media/fading.json then works both in a repository browser and in the site.
"""

import os
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"

# Matches code too, so that text such as `rules[k](x)` is not taken for a link.
CODE_OR_LINK = re.compile(r"(?s)(`+).*?\1|\]\((?P<path>[^)#:\s]+)(?=[)#])")


def linked_file(page: Path, match: re.Match[str]) -> Path | None:
    if not match["path"]:
        return None
    target = Path(os.path.normpath(page.parent / match["path"]))
    return target if target.is_file() and target.is_relative_to(ROOT) else None


def site_path(file: Path) -> Path:
    return file.relative_to(DOCS) if file.is_relative_to(DOCS) else "repository" / file.relative_to(ROOT)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for file in list(files):
        if "__pycache__" in file.src_uri:
            files.remove(file)
    pages = list(DOCS.rglob("*.md"))
    while pages:
        page = pages.pop()
        for match in CODE_OR_LINK.finditer(page.read_text(encoding="utf-8")):
            target = linked_file(page, match)
            if target is None or target.is_relative_to(DOCS) or site_path(target).as_posix() in files.src_uris:
                continue
            file = File(site_path(target).as_posix(), str(ROOT), config.site_dir, config.use_directory_urls)
            file.abs_src_path = str(target)
            files.append(file)
            if file.is_documentation_page():
                pages.append(target)
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    source = Path(page.file.abs_src_path).resolve()

    def relink(match: re.Match[str]) -> str:
        target = linked_file(source, match)
        return match[0] if target is None else "](" + os.path.relpath(site_path(target), site_path(source).parent)

    return CODE_OR_LINK.sub(relink, markdown)
