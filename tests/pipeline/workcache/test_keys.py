import simmt
from simmt.pipeline.workcache import keys
from simmt.pipeline.workcache.keys import code_key, content_key


def test_parts_do_not_run_together():
    assert content_key(b"ab", b"c") != content_key(b"a", b"bc")
    assert content_key({"a": 1, "b": 2}) == content_key({"b": 2, "a": 1})


def test_code_counts_but_comments_do_not(tmp_path, monkeypatch):
    monkeypatch.setattr(keys, "PACKAGE", tmp_path)
    monkeypatch.setattr(simmt, "IMPORTED_AT", float("inf"))
    (tmp_path / "part").mkdir()

    def key(source):
        (tmp_path / "part/a.py").write_text(source)
        return code_key("part")

    plain = key("def f():\n    return 1\n")
    assert key('"""Doc."""\ndef f():\n    """Doc."""\n    return (1)  # why\n') == plain
    assert key("def f():\n    return 2\n") != plain
