"""docs/params.md is what the types of params.yaml give."""

import pytest

from simmt.pipeline.plan.parsing import Params
from tools.params_page import PAGE, Page, default_of, keys_of, meaning


class Example(Params):
    # This is above,
    # on two lines.
    first: int
    second: bool = False  # a table. See docs/inputs.md#tables
    third: int = 3


def test_the_page_is_up_to_date():
    committed = PAGE.read_text(encoding="utf-8")
    assert committed == Page().text(), "Run `./run python tools/params_page.py`."


def test_a_meaning_is_the_comment_beside_or_above_its_key():
    assert [(default_of(key), meaning(key)) for key in keys_of(Example)[:2]] == [
        ("required", "This is above, on two lines."),
        ("`false`", "A table ([inputs.md](inputs.md#tables))."),
    ]


def test_a_key_without_a_meaning_is_refused():
    with pytest.raises(ValueError, match="Nothing says what third means"):
        meaning(keys_of(Example)[2])
