from simmt.pipeline.runtime.cache import content_key


def test_parts_do_not_run_together():
    assert content_key(b"ab", b"c") != content_key(b"a", b"bc")
    assert content_key({"a": 1, "b": 2}) == content_key({"b": 2, "a": 1})
