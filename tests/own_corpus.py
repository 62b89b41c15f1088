"""Small corpora and pictures as a user would bring them, and the CLI run in this process."""

import io
import sys
from dataclasses import dataclass
from itertools import product

import numpy as np
from PIL import Image

from simmt.pipeline.cli import main

# Who, what and where, and the order in which a language says them.
WORDS = {
    "en": ("{0} {1} {2}.", "A dog|A man|The cat", "runs|sleeps|waits", "here|in Izmir|at home"),
    "de": ("{0} {1} {2}.", "Ein Hund|Ein Mann|Die Katze", "läuft|ruht|wartet", "hier|in Izmir|da"),
    "tr": ("{0} {2} {1}.", "İt|Adam|Kedi", "koşuyor|uyuyor|bekliyor", "burada|İzmir'de|evde"),
    "ja": ("{0}が{2}で{1}。", "犬|男|猫", "走る|寝る|待つ", "ここ|イズミル|家"),
}
ROWS = {"train": range(27), "val": range(0, 27, 7), "test": range(1, 27, 7)}


def write_corpus(folder, langs, images=0):
    """A plain folder. With `images`, lists that name so many pictures in turn."""
    folder.mkdir(parents=True)
    for split, rows in ROWS.items():
        for lang in langs:
            form, *parts = WORDS[lang]
            lines = [form.format(*words) for words in product(*(p.split("|") for p in parts))]
            lines[1] = ""
            text = "".join(f"{lines[row]}\n" for row in rows)
            (folder / f"{split}.{lang}").write_text(text, encoding="utf-8")
        if images:
            (folder / f"{split}.txt").write_text("".join(f"{row % images}.jpg\n" for row in rows))
    return folder


def paint(path, seed=0, size=(60, 40)):
    path.parent.mkdir(parents=True, exist_ok=True)
    patches = np.random.default_rng(seed).integers(0, 255, (4, 6, 3), dtype=np.uint8)
    Image.fromarray(patches).resize(size, Image.Resampling.NEAREST).save(path)
    return path


@dataclass
class Done:
    failure: object  # what the command exited with: 0, or its message
    out: str
    err: str


def simmt(*arguments, stdin=b""):
    """An error that would reach the user as a traceback is raised."""
    streams = [io.TextIOWrapper(io.BytesIO(data), "utf-8") for data in (stdin, b"", b"")]
    before = sys.argv, sys.stdin, sys.stdout, sys.stderr
    sys.argv, sys.stdin, sys.stdout, sys.stderr = ["simmt", *map(str, arguments)], *streams
    try:
        main()
    except SystemExit as end:
        failure = end.code or 0
    finally:
        sys.argv, sys.stdin, sys.stdout, sys.stderr = before
    return Done(failure, *(stream.detach().getvalue().decode() for stream in streams[1:]))
