"""What there is to download for a workspace."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from simmt.common.errors import InputError
from simmt.features.hub import (
    MODEL_FILES,
    is_downloaded,
    is_encoder_downloaded,
    is_hub_name,
    locate_encoder,
    locate_weights,
)
from simmt.pipeline.augmentation.hub_files import is_translator_downloaded, locate_translator
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.runtime.cache import content_key
from simmt.pipeline.runtime.exclusive import exclusive
from simmt.pipeline.workspace.fetching import installers, sources
from simmt.pipeline.workspace.fetching.download import Downloader

GROUPS = ("multi30k", "entities", "weights", "translators", "labels", "wordnet", "meteor")
# BUTD's is spelt out, as importing it would load torch.
HUB_FILES = {"butd": ("pytorch_model.bin",), "detr": MODEL_FILES}
WORDNET = paths.RESOURCES / "nltk_data" / "corpora" / "wordnet.zip"
ALREADY_FETCHING = "Another `simmt fetch` is downloading {}. Wait for it, or stop it."


@dataclass(frozen=True)
class Item:
    group: str
    source: str
    place: str
    is_used: bool  # by this workspace's params
    is_there: bool
    install: Callable[[Downloader], object]


def chosen_items(plan: Plan, groups: Sequence[str] = ()) -> list[Item]:
    """The items of `groups`, or else those that the workspace uses."""
    if unknown := [group for group in groups if group not in GROUPS]:
        raise InputError(f"There is no {unknown[0]!r} to fetch. Choose from {', '.join(GROUPS)}.")
    items = {
        item.place: item for item in (*_files(plan), *_weights(plan), *_translators(plan))
    }.values()
    return [item for item in items if (item.group in groups if groups else item.is_used)]


def _files(plan: Plan) -> Iterator[Item]:
    params, root = plan.params, plan.root
    if not params.demo.draw:  # a stage writes these two
        install, place = installers.install_multi30k, root / params.inputs.multi30k
        yield _file("multi30k", sources.MULTI30K, place, True, install)
        install, place = installers.install_entities, root / params.inputs.entities
        yield _file("entities", sources.ENTITIES, place, plan.needs_entities, install)
    has_butd = any(
        each.detector == "butd" and not each.store and each.weights != str(paths.DEMO_DETECTOR)
        for each in params.features.values()
    )
    place = root / paths.BUTD_LABELS
    yield _file("labels", sources.LABELS, place, has_butd, installers.install_labels)
    is_grounded = bool(params.features and params.align)
    unpacked = root / WORDNET.with_suffix("")
    place = unpacked if unpacked.is_dir() else root / WORDNET
    yield _file("wordnet", sources.NLTK_INDEX, place, is_grounded, installers.install_wordnet)
    for lang in filter(sources.METEOR_TABLES.__contains__, params.langs):
        name, git_hash = sources.METEOR_TABLES[lang]
        url = f"{sources.METEOR}/{name}"
        table = partial(installers.install_table, url, git_hash)
        yield _file("meteor", url, root / paths.RESOURCES / name, True, table)


def _file(
    group: str, url: str, place: Path, is_used: bool, install: Callable[[Path, Downloader], None]
) -> Item:
    def install_in_place(web: Downloader) -> None:
        if place.is_symlink():
            raise InputError(f"{place} links to {place.readlink()}, where nothing is. Remove it.")
        if place.is_dir():
            (place / ".gitkeep").unlink(missing_ok=True)
            place.rmdir()  # it is empty
        # Two runs would add to the same unfinished download.
        with exclusive(web.folder / f"{content_key(url)}.lock", ALREADY_FETCHING.format(url)):
            install(place, web)

    is_there = (
        any(each.name != ".gitkeep" for each in place.iterdir())
        if place.is_dir()
        else place.exists()
    )
    return Item(group, url, str(place), is_used, is_there, install_in_place)


def _weights(plan: Plan) -> Iterator[Item]:
    for each in plan.params.features.values():
        if not each.store and is_hub_name(name := each.weights_name):
            if each.detector == "encoder":
                is_there = is_encoder_downloaded(name)
            else:
                is_there = is_downloaded(name, HUB_FILES[each.detector])
            install = partial(_install_weights, name, each.detector)
            place = f"{name} in the hub's cache"
            yield Item("weights", name, place, True, is_there, install)


def _translators(plan: Plan) -> Iterator[Item]:
    for name in plan.hub_translators():
        if not paths.lies_in(name, paths.RESOURCES):
            place, install = f"{name} in the hub's cache", partial(_install_translator, name)
            yield Item("translators", name, place, True, is_translator_downloaded(name), install)


def _install_translator(name: str, web: Downloader) -> None:
    locate_translator(name)


def _install_weights(name: str, detector: str, web: Downloader) -> None:
    if detector == "encoder":
        locate_encoder(name)
    else:
        locate_weights(name, HUB_FILES[detector])
