import os

from simmt.pipeline.runtime.cache import prune


def test_only_old_pieces_go(tmp_path):
    names = [f"{'a' * 32}.json", f".{'b' * 32}.safetensors.{'0' * 12}.partial", "notes.json"]
    (tmp_path / "aa").mkdir()
    for name in names:
        (tmp_path / "aa" / name).write_text("123")
        os.utime(tmp_path / "aa" / name, (0, 0))
    (tmp_path / f"{'c' * 32}.safetensors").write_text("new!")

    def left():
        return sorted(path.name for path in tmp_path.rglob("*.*"))

    assert (prune(tmp_path, 1, dry_run=True), len(left())) == ((6, 4), 4)
    assert prune(tmp_path, 1, dry_run=False) == (6, 4)
    assert left() == [f"{'c' * 32}.safetensors", "notes.json"]
    assert (prune(tmp_path, 0, dry_run=False), left()) == ((4, 0), ["notes.json"])
