"""A line-aligned corpus: `SPLIT.LANG[.gz]`, with or without an image list `SPLIT.txt[.gz]`.

Multi30k keeps the two in `raw/` and `image_splits/`. They may also lie in one folder. A split may
instead be one of CoMMuTE's folders, such as `en-de`, whose stem is its path in the corpus.
Descriptions lie in Multi30k's `task2`, or else beside the other files. A stem that begins with
`data/resources/` is a path in the workspace.
"""

import re
from pathlib import Path

from simmt.common.errors import InputError
from simmt.common.textfiles import filled_length, read_lines, read_parallel_lines
from simmt.pipeline.corpus.image_files import read_image_list
from simmt.pipeline.plan import paths
from simmt.pipeline.plan.data import TASK_2, is_outside

SOURCE = "https://github.com/multi30k/dataset"
TEXT_NAME = re.compile(
    r"(?P<stem>[^.].*)\.(?!(?:txt|gz|md|csv|tsv|zip|log)\b)"
    r"(?P<lang>[a-z]{2,3})(?:[-_][A-Za-z0-9]+)*(?:\.gz)?"
)
COMMUTE_ORDER = "img.order"
NO_IMAGE = ""  # the id of every line of a split that has no image list


def plain_or_gzip(plain: Path) -> Path:
    packed = plain.with_name(f"{plain.name}.gz")
    return packed if packed.exists() and not plain.exists() else plain


def _refuse_two_versions(path: Path) -> None:
    packed = path.with_name(f"{path.name}.gz")
    if packed.exists() and read_lines(packed) != read_lines(path):
        raise InputError(f"{path} and {packed} differ. Remove the one that is out of date.")


def _text_names(folder: Path) -> list[re.Match[str]]:
    files = (path for path in sorted(folder.glob("*")) if path.is_file())
    return [name for path in files if (name := TEXT_NAME.fullmatch(path.name))]


class Multi30k:
    def __init__(self, folder: Path, needs_lines: bool = True, workspace: Path = Path()) -> None:
        """`folder` is the repository, its `data`, its `data/task1`, or a folder of the files."""
        self._folder, self._workspace = folder, workspace
        candidates = [folder / "data" / "task1", folder / "task1", folder]
        self.root = next((each for each in candidates if (each / "raw").is_dir()), folder)
        self._texts = self.root / "raw" if (self.root / "raw").is_dir() else folder
        if needs_lines and self._texts == folder and not _text_names(folder):
            raise InputError(
                f"{folder} does not hold Multi30k (no data/task1/raw), nor files such as train.en. "
                f"Clone {SOURCE} there, or link your own corpus. If that is JSON lines, TSV or "
                "CSV, name its columns in corpus.table."
            )
        self._lists = self.root / "image_splits"
        if not self._lists.is_dir():
            self._lists = self._texts
        candidates = [folder / "data" / TASK_2, folder / TASK_2]
        self._task_2 = next((each for each in candidates if (each / "raw").is_dir()), None)

    def _place(self, folder: Path, stem: str, ending: str = "") -> Path:
        """`folder` is where the corpus keeps such files."""
        return (self._workspace if is_outside(stem) else folder) / f"{stem}{ending}"

    def is_commute(self, stem: str) -> bool:
        return (self._place(self._folder, stem) / COMMUTE_ORDER).is_file()

    def list_file(self, stem: str) -> Path:
        if self.is_commute(stem):
            return self._place(self._folder, stem) / COMMUTE_ORDER
        if stem.startswith(TASK_2):  # an image's descriptions share one list
            stem = stem.removeprefix(TASK_2).rpartition(".")[0]
            if self._task_2:
                return plain_or_gzip(self._task_2 / "image_splits" / f"{stem}_images.txt")
        return plain_or_gzip(self._place(self._lists, stem, ".txt"))

    def text_file(self, stem: str, lang: str) -> Path:
        if self.is_commute(stem):
            is_source = Path(stem).name.startswith(f"{lang}-")
            return self._place(self._folder, stem) / f"{'src' if is_source else 'correct'}.{lang}"
        folder = self._task_2 / "raw" if self._task_2 and stem.startswith(TASK_2) else self._texts
        return plain_or_gzip(self._place(folder, stem.removeprefix(TASK_2), f".{lang}"))

    def list_name(self, stem: str) -> str:
        return f"image list {self.list_file(stem)}"

    def text_name(self, stem: str, lang: str) -> str:
        return str(self.text_file(stem, lang))

    def has_list(self, stem: str) -> bool:
        return self.list_file(stem).exists()

    def has_text(self, stem: str, lang: str) -> bool:
        return self.text_file(stem, lang).exists()

    def image_ids(self, stem: str) -> list[str]:
        """One for each sentence."""
        if not self.has_list(stem):
            return [NO_IMAGE] * self._size(stem)[0]
        _refuse_two_versions(self.list_file(stem))
        return read_image_list(self.list_file(stem))

    def text(self, stem: str, lang: str) -> list[str]:
        """Raw lines, as many as the image list and the other languages have."""
        size, path = self._size(stem), self.text_file(stem, lang)
        if not path.exists():
            raise InputError(f"There is no {path}. Add it, or mend langs and corpus.source.")
        _refuse_two_versions(path)
        return read_parallel_lines(path, *size)

    def lines_beside(self, stem: str, lang: str, first: str) -> list[str]:
        """A further reference of the split `first`."""
        if not (path := self.text_file(stem, lang)).exists():
            raise InputError(
                f"There is no {path}. Add it, or lower the count in corpus.references or "
                "corpus.descriptions."
            )
        _refuse_two_versions(path)
        return read_parallel_lines(path, *self._size(first))

    def incorrect_file(self, stem: str, lang: str) -> Path | None:
        """CoMMuTE's wrong translation for each picture, which is not always its partner's."""
        correct = self.text_file(stem, lang)
        is_target = self.is_commute(stem) and correct.stem == "correct"
        return correct.with_stem("incorrect") if is_target else None

    def incorrect_text(self, stem: str, lang: str) -> list[str] | None:
        path = self.incorrect_file(stem, lang)
        return read_parallel_lines(path, *self._size(stem)) if path else None

    def _size(self, stem: str) -> tuple[int, Path]:
        """The number of sentences in a split, and the file that says so."""
        if self.has_list(stem):
            return len(self.image_ids(stem)), self.list_file(stem)
        if stem.startswith(TASK_2):
            raise InputError(
                f"There is no {self.list_name(stem)}, which descriptions need. Add it, or mend "
                "corpus.descriptions. Multi30k has its descriptions in data/task2."
            )
        place = self._place(self._texts, stem)
        folder, stem, names = place.parent, place.name, _text_names(place.parent)
        # An ending of two letters is the surest to be a language.
        own = sorted((each for each in names if each["stem"] == stem), key=lambda n: len(n["lang"]))
        if not own:
            stems = ", ".join(dict.fromkeys(name["stem"] for name in names)) or "none"
            raise InputError(
                f"{folder} has no files {stem}.LANG. Add them, or name the splits that it has "
                f"({stems}) in corpus.splits. For files from outside the corpus, link them into "
                f"{paths.RESOURCES} and give the stem {paths.RESOURCES / stem}."
            )
        first, *others = (folder / name[0] for name in own)
        lines = read_lines(first)
        counts = [filled_length(lines)]
        if counts[0] < len(lines):  # a blank last line is a sentence if another language has one
            counts += [filled_length(read_lines(other)) for other in others]
        if not (count := max(each for each in counts if each <= len(lines))):
            raise InputError(f"{first} is empty. Give one sentence a line.")
        return count, first
