"""The manual's links lead somewhere, and its commands and stages are simmt's."""

import re
import shlex

import pytest
import typer.main
from markdown_it import MarkdownIt
from ruamel.yaml import YAML

from simmt.pipeline.cli import app
from tests.manual import PAGES, examples
from tests.shared import ROOT

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def links_of(page):
    inline = [child for token in tokens_of(page) for child in token.children or []]
    targets = [each.attrGet("href") or each.attrGet("src") for each in inline]
    return [each for each in targets if each and "://" not in each]


def anchors_of(page):
    """As GitHub names them."""
    tokens = tokens_of(page)
    headings = [tokens[i + 1].content for i, t in enumerate(tokens) if t.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def leads_somewhere(link, page):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


def unknown_words(line):
    """The subcommands and options after `simmt` that it does not have."""
    command, words = typer.main.get_command(app), shlex.split(line, comments=True)
    while words and hasattr(command, "commands") and not words[0].startswith("-"):
        if (name := words.pop(0)) not in command.commands:
            return [name]
        command = command.commands[name]
    known = {"--help", *(name for each in command.params for name in each.opts)}
    return [word for word in words if word.startswith("-") and word not in known]


@each_page
def test_every_link_and_anchor_leads_somewhere(page):
    assert [link for link in links_of(page) if not leads_somewhere(link, page)] == []


def test_the_readme_links_every_page():
    linked = {ROOT / link for link in links_of(ROOT / "README.md")}
    assert set(PAGES) - linked == {ROOT / "README.md"}


def test_the_code_names_only_pages_that_exist():
    folders = ("pipeline", "model", "features", "src/simmt/common", "benchmarks", "tools")
    files = [file for folder in folders for file in (ROOT / folder).rglob("*")]
    files = [file for file in files if file.suffix in (".py", ".yaml", ".jinja", ".toml")]
    named = {
        name
        for file in (*files, ROOT / "dvc.yaml")
        for name in re.findall(r"docs/[\w-]+\.md", file.read_text(encoding="utf-8"))
    }
    assert "docs/params.md" in named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_examples_use_only_commands_and_options_that_exist():
    shell = "".join(t.content for page in PAGES for t in tokens_of(page) if t.info == "sh")
    lines = re.findall(r"(?:^|\| |&& |run | {2})simmt ([^|&\n]+)", shell.replace("\\\n", ""), re.M)
    assert {"init", "translate", "assess"} <= {line.split()[0] for line in lines}
    assert {line: unknown for line in lines if (unknown := unknown_words(line))} == {}


def test_the_page_of_the_pipeline_names_every_stage():
    text = (ROOT / "docs/pipeline.md").read_text(encoding="utf-8")
    stages = YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"]
    assert [name for name in stages if f"`{name}`" not in text] == []


def test_the_tutorial_makes_its_workspace_without_setting_a_key():
    (commands,) = examples("tutorial.md", "3. Make a workspace", "sh")
    assert commands.startswith("simmt init") and "--set" not in commands
