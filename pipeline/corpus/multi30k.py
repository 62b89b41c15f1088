"""A corpus in Multi30k's layout: `raw/SPLIT.LANG[.gz]` and `image_splits/SPLIT.txt`."""

import re
from pathlib import Path

from simmt.common.errors import InputError
from simmt.pipeline.common.textfiles import read_lines, read_parallel_lines
from simmt.pipeline.corpus.image_files import image_id

SOURCE = "https://github.com/multi30k/dataset"


def read_image_list(path: Path) -> list[str]:
    """The image id of each line. The COCO list ends its names in `#123`."""
    names = [line.strip() for line in read_lines(path)]
    while names and not names[-1]:
        names.pop()
    if "" in names:
        raise InputError(f"{path}, line {names.index('') + 1} is empty. Name an image there.")
    return [image_id(re.sub(r"#\d+$", "", name)) for name in names]


class Multi30k:
    def __init__(self, folder: Path) -> None:
        """`folder` is the repository, its `data`, or its `data/task1`."""
        candidates = [folder / "data" / "task1", folder / "task1", folder]
        found = [each for each in candidates if (each / "raw").is_dir()]
        if not found:
            raise InputError(
                f"{folder} does not hold Multi30k (no data/task1/raw). Clone {SOURCE} there."
            )
        self.root = found[0]

    def list_file(self, stem: str) -> Path:
        return self.root / "image_splits" / f"{stem}.txt"

    def text_file(self, stem: str, lang: str) -> Path:
        plain = self.root / "raw" / f"{stem}.{lang}"
        return plain if plain.exists() else plain.with_name(f"{plain.name}.gz")

    def has_text(self, stem: str, lang: str) -> bool:
        return self.text_file(stem, lang).exists()

    def image_ids(self, stem: str) -> list[str]:
        return read_image_list(self.list_file(stem))

    def text(self, stem: str, lang: str) -> list[str]:
        """Raw lines, one for each line of the image list."""
        count = len(self.image_ids(stem))
        return read_parallel_lines(self.text_file(stem, lang), count, self.list_file(stem))
