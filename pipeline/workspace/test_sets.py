"""Adding the test sets that not every copy of Multi30k has: its own of 2018, and CoMMuTE."""

from pathlib import Path
from typing import Any

from simmt.common.atomic import atomic_folder
from simmt.common.errors import InputError, name_some
from simmt.pipeline.corpus.image_files import find_images
from simmt.pipeline.corpus.multi30k import COMMUTE_ORDER, Multi30k
from simmt.pipeline.plan import TRAIN
from simmt.pipeline.plan.data import TASK_2
from simmt.pipeline.runtime.watch import mirror
from simmt.pipeline.systems import read_plan
from simmt.pipeline.workspace.fetch import TEST_2018

COMMUTE = "commute"  # its folder among the texts and among the images, and its splits' first name
COMMUTE_SOURCE = "https://github.com/MatthieuFP/CoMMuTE"


def add_test2018(values: Any, corpus: Path) -> bool:
    """To params that score Multi30k's other test sets, if `corpus` has it. Says whether it did."""
    splits, source = values["corpus"]["splits"], values["corpus"].get("source", "en")
    stems = {*splits.values(), *values["corpus"].get("extra", {}).values()}
    is_wanted = "test_2017_flickr" in stems and TEST_2018 not in stems and "test2018" not in splits
    if is_wanted and Multi30k(corpus, needs_lines=False).has_text(TEST_2018, source):
        splits["test2018"] = TEST_2018
        return True
    return False


def has_descriptions(values: Any, corpus: Path | None) -> bool:
    """In the languages that need them. Without a corpus, the one that will be fetched counts."""
    langs, texts = values.get("langs", ()), values.get("added_text", {}).values()
    stem = f"{TASK_2}{values['corpus']['descriptions']['splits'][TRAIN]}.1"
    dataset = corpus and Multi30k(corpus, needs_lines=False)
    found = [dataset.has_text(stem, lang) if dataset else lang == "de" for lang in langs]
    # Added text may be empty in a language, but a describer must learn from something.
    return any(found) if any(each.get("text") == "descriptions" for each in texts) else all(found)


def add_commute(values: Any, published: Path, workspace: Path) -> list[str]:
    """Link its files into the inputs, where DVC watches them. Returns the splits in `values`.

    Each language has its own sources and pictures, and so a split to itself.
    """
    params = read_plan(workspace, values).params
    corpus, images = workspace / params.inputs.multi30k, workspace / params.inputs.images
    if params.demo.draw or params.corpus.tokenised:
        raise InputError(
            "CoMMuTE is raw text about photographs, so it cannot join the demo's scenes or a "
            "tokenised corpus. Add it to another workspace."
        )
    if lacking := [str(place) for place in (corpus, images) if not place.is_dir()]:
        raise InputError(f"{lacking[0]} is not there yet. Run `simmt check`, and add that first.")
    wanted = {lang: f"{params.corpus.source}-{lang}" for lang in params.langs}
    pairs = {lang: p for lang, p in wanted.items() if (published / p / COMMUTE_ORDER).is_file()}
    if not pairs:
        raise InputError(
            f"{published} has no {' or '.join(wanted.values())} with a file {COMMUTE_ORDER} in it. "
            f"Name a clone of {COMMUTE_SOURCE}."
        )
    pictures = _checked_pictures(published, pairs, params.corpus.source)
    texts = {Path(p, f.name): f for p in pairs.values() for f in (published / p).iterdir()}
    _link_into(corpus, {name: file for name, file in texts.items() if file.is_file()})
    _link_into(images, {Path(file.name): file for file in pictures})

    splits = {f"{COMMUTE}-{lang}": f"{COMMUTE}/{pair}" for lang, pair in pairs.items()}
    values["corpus"]["splits"].update(splits)
    contrastive = values.setdefault("probes", {}).setdefault("contrastive", [])
    contrastive.extend([name for name in splits if name not in contrastive])
    return list(splits)


def _checked_pictures(published: Path, pairs: dict[str, str], source: str) -> list[Path]:
    """Everything is read first, so that a bad copy leaves the workspace as it was."""
    dataset, listed = Multi30k(published, needs_lines=False), set()
    for lang, pair in pairs.items():
        listed |= {*dataset.image_ids(pair)}
        for side in (source, lang):
            dataset.text(pair, side)
        dataset.incorrect_text(pair, lang)
    found = find_images([published], listed)
    if missing := sorted(listed - found.keys()):
        raise InputError(
            f"{len(missing):,} of CoMMuTE's pictures are not under {published}: "
            f"{name_some(missing, 3)}. Download them as its README says, and unpack them there."
        )
    return list(found.values())


def _link_into(place: Path, files: dict[Path, Path]) -> None:
    if place.is_symlink():  # the user's own folder is never written to
        with atomic_folder(links := place.with_name(f".{place.name}.partial")) as folder:
            mirror(place.resolve(), folder)
        place.unlink()
        links.rename(place)
    with atomic_folder(place / COMMUTE) as folder:
        for name, file in files.items():
            mirror(file, folder / name)
