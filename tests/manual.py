"""The manual's pages, and the examples in them."""

import re

from tests.shared import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "data/README.md"]
PAGES += sorted((ROOT / "docs").glob("*.md"))


def examples(page, heading, language):
    """The blocks of code in one `##` section of a page under docs/."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    (section,) = [each for each in text.split("\n## ") if each.startswith(f"{heading}\n")]
    return re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)
