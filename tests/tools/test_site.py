"""The links of the manual, in the Markdown files and in the site that MkDocs builds from them."""

import json
import re
import subprocess
import sys
import threading
from functools import partial
from html.parser import HTMLParser
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
from conftest import ROOT, need_module

PAGES = sorted((ROOT / "docs").rglob("*.md"))


def without_code_blocks(page):
    return re.sub(r"(?ms)^ *```.*?^ *```$", "", page.read_text())


def markdown_links(page):
    text = re.sub(r"(?s)(`+).*?\1", "", without_code_blocks(page))
    return re.findall(r"\]\(([^)\s]*)", text) + re.findall(r"(?m)^\[[^]]+\]: (\S+)", text)


def markdown_anchors(page):
    """The anchors that GitHub gives to the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", without_code_blocks(page).lower())
    return {re.sub(r"\]\(.*?\)|[^\w -]", "", heading).replace(" ", "-") for heading in headings}


def broken_links(root, links, anchors_of):
    """`links` maps each page to its links. Links to other hosts are not followed."""
    broken = []
    for page, urls in links.items():
        for url in urls:
            parts = urlsplit(url)
            if parts.scheme or parts.netloc:
                continue
            target = (page.parent / unquote(parts.path)).resolve() if parts.path else page
            is_there = target.exists() and target.is_relative_to(root)
            if not is_there or (parts.fragment and unquote(parts.fragment) not in anchors_of(target)):
                broken.append(f"{page.relative_to(root)}: {url}")
    return broken


class HtmlPage(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.anchors, self.links, self.resources = set(), [], []
        self.feed(file.read_text())

    def handle_starttag(self, tag, attributes):
        for name, value in attributes:
            if name == "id":
                self.anchors.add(value)
            elif name in ("href", "src"):
                (self.links if tag == "a" else self.resources).append(value)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    need_module("mkdocs")
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-B", "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return folder


@pytest.fixture(scope="module")
def html_pages(site):
    # The page for missing addresses is served at any depth, so its links are absolute.
    return {file: HtmlPage(file) for file in site.rglob("*.html") if file.name != "404.html"}


def test_the_check_finds_missing_files_images_and_anchors(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A `title`\n[a](#a-title) [b](#code) [c](no.md) ![d](no.svg) `f[0](x)`\n```sh\n# code\n```\n")
    broken = broken_links(tmp_path, {page: markdown_links(page)}, markdown_anchors)
    assert broken == ["page.md: #code", "page.md: no.md", "page.md: no.svg"]


def test_the_links_of_the_markdown_files_work():
    links = {page: markdown_links(page) for page in [ROOT / "README.md", *PAGES]}
    for notebook in ROOT.glob("docs/examples/*.ipynb"):
        cells = [cell for cell in json.loads(notebook.read_text())["cells"] if cell["cell_type"] == "markdown"]
        links[notebook] = [url for cell in cells for url in re.findall(r"\]\((.*?)\)", "".join(cell["source"]))]
    broken = broken_links(ROOT, links, markdown_anchors)
    assert not broken, "\n".join(broken)


def test_the_navigation_has_every_page():
    listed = re.findall(r"(?m)(\S+\.md)$", (ROOT / "mkdocs.yml").read_text())
    assert sorted(ROOT / "docs" / name for name in listed) == PAGES


def test_the_links_of_the_site_work(site, html_pages):
    links = {file: page.links + page.resources for file, page in html_pages.items()}
    broken = broken_links(site, links, lambda file: html_pages[file].anchors)
    assert not broken, "\n".join(broken)


def test_the_site_has_the_scenarios_of_the_gallery(site, html_pages):
    link = "repository/scenarios/media/fading.json"
    assert link in html_pages[site / "gallery.html"].links
    assert (site / link).read_bytes() == (ROOT / "scenarios/media/fading.json").read_bytes()


def test_the_site_loads_nothing_from_other_hosts(site, html_pages):
    assert [url for page in html_pages.values() for url in page.resources if urlsplit(url).netloc] == []
    for style in site.rglob("*.css"):
        assert not re.search(r"""(url\(|@import)\s*["']?(https?:)?//""", style.read_text()), style


def test_lists_and_tables_are_not_shown_as_plain_text(html_pages):
    """MkDocs needs an empty line before a list or a table. A repository browser does not."""
    for file in html_pages:
        for paragraph in re.findall(r"(?s)<p>(.*?)</p>", file.read_text()):
            assert not re.search(r"(?m)^ *(- |1\. |\|---|```)", paragraph), file


def test_the_search_finds_a_component(site, chromium):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            address = f"http://127.0.0.1:{server.server_port}/"
            chromium.driver.set_window_size(1300, 900)
            chromium.driver.get(address)
            chromium.click(".md-search__input")
            chromium.wait_for(lambda: "Type to start" in chromium.texts(".md-search-result__meta")[0])
            chromium.press("gilbert_elliott")
            results = "[...document.querySelectorAll('.md-search-result__link')].map(link => link.href)"
            chromium.wait_for(lambda: any("components/erasure.html" in link for link in chromium(results)))
            loaded = chromium("performance.getEntriesByType('resource').map(entry => entry.name)")
            assert [url for url in loaded if not url.startswith(address)] == []
        finally:
            server.shutdown()
