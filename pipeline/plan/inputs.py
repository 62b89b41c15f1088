"""What the stages read from outside the pipeline, and the fingerprints that DVC watches for it.

No stage depends on an input itself, as DVC would look behind no link to a folder, and would remove
the stage's outputs where the input is absent. The stage `code` writes the fingerprints to a file,
and each stage names its own among its `params`. So `dvc.lock` records them, and a clone without an
input keeps the recorded one.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from simmt.common.errors import InputError, name_some
from simmt.common.plugin_files import named_places, plugin_fingerprints
from simmt.common.plugins import plugin_files
from simmt.features import hub
from simmt.features.butd.published import VISUAL_GENOME, find_visual_genome
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.runtime.cache import content_key
from simmt.pipeline.runtime.code import code_units
from simmt.pipeline.runtime.dvc_files import FINGERPRINTS, declarations, records
from simmt.pipeline.runtime.watch import NO_FILES, fingerprint, has_files

CORPUS, IMAGES, TEACHERS, TUNED = "multi30k", "images", "teachers", "hub_tuned"
DESCRIPTIONS = "descriptions"
# The last release that corrected how an input is read. Unlike a new revision of the code, a change
# here reruns a stage only where the input is, so a clone goes on with what it has pulled.
READERS = {"text_reader": (CORPUS, "0.3.0"), "image_reader": (IMAGES, "0.2.0")}
# Only scoring reads these. Their owner may empty them, but a clone has merely not been given them.
OPTIONAL = ("resources", "translations", "judgements")
NO_FILES_MARK = ".none"  # in one of those folders, it says that a clone does without its files
# Of the stages that watch it, few read it, and those fail by themselves where it is absent.
SELDOM_READ = "pretrained"


def no_store(path: Path) -> InputError:
    return InputError(
        f"There is no store {path}. Run `simmt fetch` if it is the published features, or link the "
        "output of `simmt import` there."
    )


@dataclass(frozen=True)
class Inputs:
    plan: Plan
    recorded: Mapping[str, Any]  # the fingerprints of the last run, perhaps on another machine

    @classmethod
    def of(cls, plan: Plan, stages: Iterable[str] | None = None) -> Self:
        """As `dvc.lock` has them. Where records differ, the earliest of the `stages` ran last."""
        found, recorded = records(plan.root), dict[str, Any]()
        order = list(declarations(plan.root) if stages is None and found else stages or ())
        for name in (*found, *reversed(order)):
            recorded |= found.get(name, {}).get("params", {}).get(str(FINGERPRINTS), {})
        return cls(plan, recorded)

    @property
    def places(self) -> dict[str, list[Path]]:
        """By their keys. The first of each is the input, and the others are read along with it."""
        params = self.plan.params
        places = {key: [place] for key, place in vars(params.inputs).items()}
        outside = params.corpus.outside_files(self.plan.root)
        places[CORPUS] += [file.relative_to(self.plan.root) for file in outside]
        places[CORPUS] += [params.inputs.entities] if params.corpus.extra else []
        places |= {folder.name: [folder] for folder in paths.INPUT_FOLDERS}
        return {key: [self.plan.root / place for place in each] for key, each in places.items()}

    def places_of(self, keys: Iterable[str]) -> list[Path]:
        places, names = self.places, self._models
        for key in (TEACHERS, TUNED):
            places[key] = [self.plan.root / n for n in names[key] if not hub.is_hub_name(n)]
        places[DESCRIPTIONS] = [self.plan.root / file for file in self.plan.description_files]
        return [place for key in keys for place in places.get(key, ())]

    def absent(self) -> dict[str, Path]:
        """Those that the last run had and this workspace lacks, unless they may be emptied."""
        params, sets, root = self.plan.params, self.plan.params.features.values(), self.plan.root
        copied = (e.folder for b in ("teachers", "pretrained") for *_, e in self.plan.entries(b))
        weights = [each.weights_name for each in sets if not each.store]
        is_needed = {
            "entities": self.plan.needs_entities,
            IMAGES: self.plan.needs_photographs or not self.places[IMAGES][0].exists(),
            "weights": any(paths.lies_in(each.weights_name, paths.WEIGHTS) for each in sets),
            "imported": any(each.store for each in sets),
            "pretrained": any(copied),
        }
        gone = {
            key: place
            for key, (place, *_) in self.places.items()
            if self.recorded.get(key, NO_FILES) != NO_FILES and key not in OPTIONAL
            if not (self._is_made(place) or has_files(place))
        }
        if params.demo.train:
            gone.pop("weights", None)
        if "weights" in gone and VISUAL_GENOME in weights and not find_visual_genome(root):
            is_needed["weights"] = True
        gone = {k: p for k, p in gone.items() if CORPUS in gone or p.is_symlink() or is_needed[k]}
        for file in self.plan.description_files:
            if str(file) in self.recorded.get(DESCRIPTIONS, ()) and not (root / file).exists():
                gone[DESCRIPTIONS] = root / file
        return gone

    def left_behind(self) -> dict[str, str]:
        """The folders that the recorded run was scored with and a clone lacks, with the remedy."""
        return {
            key: f"The recorded run had files in {place}, so scoring again needs them. "
            + ("Run `simmt fetch` for the public ones, or copy" if key == "resources" else "Copy")
            + f" them there. To score without them, run `touch {place / NO_FILES_MARK}`."
            for key in (OPTIONAL if self.plan.translates and self.absent() else ())
            for place in self.places[key]
            if self.recorded.get(key, NO_FILES) != NO_FILES and not has_files(place)
        }

    def pins(self) -> dict[str, str]:
        """The revision that each name on the hub had when it was first resolved."""
        models = (each for key, each in self.recorded.items() if key.startswith(("hub_", TEACHERS)))
        named = (pair for each in models for pair in each.items())
        return {name: revision for name, revision in named if revision and hub.is_hub_name(name)}

    def of_plugins(self) -> dict[str, str]:
        """The digest of every file that any plugin consists of or loads."""
        return plugin_fingerprints(self._options, self.plan.root)

    def named_by_plugins(self) -> list[Path]:
        """The files and folders that count as their inputs, even those that are not there yet."""
        return named_places(self._options, self.plan.root)

    def fingerprints(self, memory: Path, keys: Iterable[str] | None = None) -> dict[str, Any]:
        """`memory` is a folder that keeps the files' digests from run to run."""
        absent, places, models = {*self.absent(), *self.left_behind()}, self.places, self._models
        sets, root = self.plan.params.features.values(), self.plan.root
        pictures = "imported" if "imported" in absent and all(s.store for s in sets) else IMAGES
        own_text = self.plan.params.corpus.outside_files(root)

        def of_own_text() -> str:
            """It follows the corpus's fingerprint, so that a clone can compare it alone."""
            return content_key([self._digest(file, memory) for file in own_text])

        def of(key: str) -> Any:
            if key in places:
                digests = [self._digest(place, memory) for place in places[key]]
                whole = content_key(digests) if digests[1:] else digests[0]
                return f"{whole} {of_own_text()}" if key == CORPUS and own_text else whole
            if key in models:
                return {name: self._revision(name, memory) for name in models[key]}
            if key == DESCRIPTIONS:
                files = self.plan.description_files
                found = {str(file): self._digest(root / file, memory) for file in files}
                # This too decides which images are there.
                return found | ({"and": IMAGES} if found and self.plan.needs_photographs else {})
            if key in READERS:
                return READERS[key][1]
            digests_by_file = self.of_plugins()
            named = plugin_files(self.plan.values)
            return {file: digest for file, digest in digests_by_file.items() if file not in named}

        def is_kept(key: str) -> bool:
            """What only decides a result together with an absent input is kept with that."""
            if key == TUNED and all(map(has_files, self.places_of([TUNED]))):
                return False
            along = (
                READERS[key][0] if key in READERS else CORPUS if key in (TEACHERS, TUNED) else key
            )
            if key.startswith(("hub_features-", "weights", "image_reader")):
                along = pictures
            return (key in absent or along in absent) and key in self.recorded

        noted = self.recorded[CORPUS].partition(" ")[2] if CORPUS in absent else ""
        if noted and own_text and noted != of_own_text():
            raise InputError(
                f"Your own texts ({name_some([*map(str, own_text)], 3)}) are not those of the "
                f"recorded run, and preparing them needs {places[CORPUS][0]}. Link the corpus "
                "there, or copy the recorded run's files."
            )
        keys = (*places, DESCRIPTIONS, *READERS, *models, "plugin_files") if keys is None else keys
        return {key: self.recorded[key] if is_kept(key) else of(key) for key in keys}

    @property
    def _options(self) -> dict[str, Any]:
        return {k: v for k, v in self.plan.values.items() if k not in ("inputs", "corpus")}

    @property
    def _models(self) -> dict[str, list[str]]:
        """The names on the hub that stages use, and the folders that teach or are tuned."""
        plan = self.plan

        def on_hub(names: Iterable[str]) -> list[str]:
            return [name for name in names if hub.is_hub_name(name)]

        def places(is_chosen: Callable[[Any], bool]) -> list[str]:
            return [name for each in plan.systems if is_chosen(each) for name in each.places(plan)]

        return {
            f"hub_features-{name}": on_hub([] if each.store else [each.weights_name])
            for name, each in plan.params.features.items()
        } | {
            TEACHERS: places(lambda system: system.home == paths.TEACHERS),
            TUNED: places(lambda system: system.recipe),
            "hub_systems": on_hub(places(lambda system: system.is_scored)),
        }

    def _revision(self, name: str, memory: Path) -> str | None:
        if not hub.is_hub_name(name):
            return self._digest(self.plan.root / name, memory)
        return self.pins().get(name) or hub.downloaded_revision(name)

    def _is_made(self, place: Path) -> bool:
        return bool(self.plan.params.demo.draw) and place.is_relative_to(
            self.plan.root / paths.DEMO
        )

    def _digest(self, place: Path, memory: Path) -> str:
        """The demo's inputs are made after the fingerprints, so their recipe stands for them."""
        demo, root = self.plan.params.demo, self.plan.root
        if self._is_made(place):
            return content_key(demo.scenes.model_dump(), code_units("parts")["demo"].identity())
        if demo.train and place == root / paths.WEIGHTS:
            others = fingerprint(place, memory, root, left_out=root / paths.DEMO_DETECTOR)
            return content_key(others, demo.model_dump(), code_units("parts")["demo"].identity())
        return fingerprint(place, memory, root, left_out=place / NO_FILES_MARK)
