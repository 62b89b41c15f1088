import pytest

from simmt.common.errors import InputError
from simmt.common.textfiles import write_lines
from simmt.pipeline.corpus.selection import Selection
from tests.plans import TINY, lay_out, plan_of, train


@pytest.mark.parametrize(
    ("lang", "used", "contrastive", "is_refused"),
    [
        ("en", [1], [], True),
        ("en", [0], [], False),
        ("de", [1], [], False),  # no network reads a reference
        ("de", [1], ["test"], True),
    ],
)
def test_a_long_test_line_is_named_before_training(tmp_path, lang, used, contrastive, is_refused):
    lay_out(tmp_path, words=["a", "b", "a +"])
    corpus = {"splits": {"train": "train", "val": "val", "test": "mine"}}
    plan = plan_of(tmp_path, **TINY, corpus=corpus, probes={"contrastive": contrastive})
    Selection(used, [None]).save(plan.splits["test"].selection)
    for each in ("en", "de"):
        write_lines(plan.splits["test"].text(each), ["a", "a" * (1001 if each == lang else 1000)])
    if is_refused:
        with pytest.raises(InputError, match=f"mine.{lang}, line 2 has over 1,000 subwords"):
            train(plan, "models nmt de 1")
    else:
        train(plan, "models nmt de 1")
    assert (tmp_path / ".work").exists() != is_refused
