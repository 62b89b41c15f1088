"""A preset's `params.yaml`, and what the options of `simmt init` do to it.

An option decides by the typed plan, and writes its changes into the file, whose comments stay.
One that leaves systems out returns remarks for the user.
"""

import io
from collections.abc import Callable, Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.common.moses import without_region
from simmt.features.hub import is_hub_name
from simmt.features.settings import DEFAULT_WEIGHTS, DESCRIPTIONS, DETECTORS
from simmt.pipeline.plan import TRAIN, VAL, Plan, System, paths
from simmt.pipeline.plan.hub import T5_NAMES
from simmt.pipeline.plan.parsing import nearest, overlap, value_at
from simmt.pipeline.plan.training import Recipe
from simmt.pipeline.systems import draft_plan
from simmt.pipeline.systems.composite import Composite, members
from simmt.pipeline.systems.network import Network
from simmt.pipeline.workspace.fetch import PUBLISHED_STORE

PRESETS = Path(__file__).parent / "presets"
# A trial keeps so many sentences of each split with pictures, and of each added text.
PICTURED_SENTENCES, ADDED_SENTENCES = 200, 1000
FEWEST_STEPS = 2
# The pace of two cores, from the benchmarks `train-tiny` and `train-base`.
SECONDS_A_TOKEN, SECONDS_A_TOKEN_AND_WEIGHT, TOKENS_A_SENTENCE = 2.3e-4, 6.5e-11, 14


class ParamsFile:
    def __init__(self, path: Path, keeps_quotes: bool = True) -> None:
        self._yaml = YAML()
        self._yaml.width, self._yaml.preserve_quotes = 100, keeps_quotes
        self._yaml.representer.add_representer(
            type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
        )
        self.values: Any = self._yaml.load(path)

    def text(self) -> str:
        stream = io.StringIO()
        self._yaml.dump(self.values, stream)
        return stream.getvalue()


class Preset(ParamsFile):
    def __init__(self, source: str | Path) -> None:
        """A preset by its name, or the file that a workspace has made of one."""
        file = source if isinstance(source, Path) else _file_of(source)
        super().__init__(file, keeps_quotes=file == source)
        self.name, self._root, self._set_keys = file.stem, file.parent, list[str]()

    @property
    def plan(self) -> Plan:
        """Of the values as they are now. `simmt init` names their mistakes at the end."""
        return draft_plan(self._root, self.values)

    def put(self, key: str, value: object) -> None:
        *parents, last = key.split(".")
        block = self.values
        for parent in parents:
            if not isinstance(block := block.setdefault(parent, {}), dict):
                raise InputError(f"Cannot set {key}, as {parent} has no keys. Set {parent} itself.")
        block[last] = value

    def remove(self, key: str) -> None:
        parent, _, last = key.rpartition(".")
        (value_at(self.values, parent) or {}).pop(last, None)

    def set(self, assignment: str) -> None:
        """Apply KEY=VALUE, where KEY is dotted and VALUE is YAML."""
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment} has no value. Write it as KEY=VALUE.")
        try:
            self.put(key.strip(), self._yaml.load(text))
        except YAMLError:
            raise InputError(f"--set {assignment}: the value is not valid YAML. Mend it.") from None
        self._set_keys.append(key.strip())

    def use_demo_data(self) -> None:
        demo, plan = Preset("demo").values, self.plan
        for block in ("demo", "inputs", "corpus"):
            self.put(block, demo[block])
        if plan.descriptions:
            self.put("corpus.descriptions", {"splits": {**demo["corpus"]["splits"]}})
            self.put("demo.scenes.descriptions", 5)
        self.put("train.epochs", demo["train"]["epochs"])  # scenes are soon learnt
        if plan.features:
            self._use_only(*demo["features"].popitem())
        else:
            self.put("demo.train", [])

    def use_languages(self, source: str | None, targets: str | None) -> None:
        """If the source is among the preset's targets, its own source takes that place."""
        old, langs = self.values["corpus"]["source"], self.values["langs"]
        if source is not None:
            langs[:] = [old if lang == source else lang for lang in langs]
            self.put("corpus.source", source)
        if targets is not None:
            langs[:] = [lang.strip() for lang in targets.split(",")]
            if not all(langs):
                raise InputError(f"--langs {targets} lacks a language. Write it as de,fr.")

    def without_t5(self, text_only: bool) -> "Preset | None":
        """What takes its place if it would tune T5, and T5 has none of its pairs."""
        params, (english, *known) = self.plan.params, T5_NAMES
        is_changed = any(self._was_set(f"pretrained.base.{key}") for key in ("hub", "langs"))
        is_english = without_region(source := params.corpus.source) == english
        lacking = [x for x in params.langs if not (is_english and without_region(x) in known)]
        if is_changed or not (lacking and value_at(self.values, "pretrained.base.hub")):
            return None
        why = (
            f"The preset {self.name} tunes T5, which translates {english} into {', '.join(known)}, "
            f"and not {source} into {', '.join(lacking)}."
        )
        if lacking != params.langs:
            raise InputError(
                f"{why} Leave that out here, and give it a workspace of its own. Or name another "
                "translator with --set pretrained.base.hub=NAME."
            )
        small, own = Preset("fast-text" if text_only else "fast"), Preset(self.name).values
        small.values["langs"][:] = own["langs"]
        if not text_only:
            small._use_only(*own["features"].popitem())
        notice(f"{why} So this workspace follows the preset {small.name}, with a small model.")
        return small

    def use_detector(self, detector: str) -> None:
        if detector not in DETECTORS:
            raise InputError(
                f"--detector takes {', '.join(DETECTORS)}, and not {detector!r}. For one of your "
                "own, name it in the block `features` of params.yaml."
            )
        if detector == DESCRIPTIONS:
            raise InputError("That detector needs a file. Give --descriptions FILE instead.")
        if detector == "noise" or detector not in self.plan.features:
            settings: dict[str, Any] = {"detector": detector}
            if detector in DEFAULT_WEIGHTS:
                settings["weights"] = DEFAULT_WEIGHTS[detector]
            if detector != "encoder":
                settings["regions"] = 36
            self._use_only(detector, settings)
            self.put("demo.train", [])

    def use_store(self, name: str, store: Path) -> list[str]:
        """Imported features have no gold boxes, so the systems that train on those go."""
        self._use_only(name, {"store": store.as_posix()})
        self.put("demo.train", [])
        gone = self._leave_out(
            lambda each: bool(each.recipe and each.recipe.supervision.regions == "gold")
        )
        return _skipped(gone, "training on gold boxes needs the photographs and a detector")

    def use_descriptions(self, file: Path) -> list[str]:
        """In place of the preset's own file if it has one, or else of all its feature sets."""
        path = str(file.absolute())
        if keys := [key for _, key, each in self.plan.entries("features") if each.reads_text]:
            self.put(f"{keys[0]}.file", path)
            return []
        self._use_only(DESCRIPTIONS, {"detector": DESCRIPTIONS, "file": path})
        self.put("demo.train", [])
        return self.leave_out_boxes()

    def leave_out_unnamed_descriptions(self) -> list[str]:
        """Drop the preset's own set of descriptions, unless `--set` has touched it."""
        if DESCRIPTIONS not in self.plan.features or self._was_set(f"features.{DESCRIPTIONS}"):
            return []
        self.remove(f"features.{DESCRIPTIONS}")
        return ["Without --descriptions FILE, the systems see only the photographs."]

    def use_published_features(self) -> list[str]:
        """The regions' overlap with the gold boxes supervises attention in place of those."""
        systems, remarks = self.values["image_systems"], []
        if "mmt-sup" in systems and "mmt-overlap" not in systems:
            systems["mmt-overlap"] = deepcopy(systems["mmt-sup"])
            systems["mmt-overlap"]["regions"] = "detected"
            remarks.append("Added mmt-overlap, which is mmt-sup on the detected regions.")
        return self.use_store("published", PUBLISHED_STORE) + remarks

    def use_weights(self, weights: str) -> None:
        """For the first feature set, and the others that come from the same model."""
        sets = [*self.plan.entries("features")]
        for _, key, settings in sets:
            if settings.weights == sets[0][2].weights:
                self.put(f"{key}.weights", weights)

    def leave_out_images(self) -> None:
        """The text-only systems keep their recipes."""
        if not self.plan.translates or self.needs(lambda system: system.features is not None):
            raise InputError(f"The preset {self.name} needs pictures. Leave out --text-only.")
        self.put("fine_tune", {"parents": [], "recipes": {}})
        self._leave_out(lambda system: system.features is not None)
        self.put("features", {})
        self.put("align", [])
        self.put("demo.train", [])
        self.remove("corpus.descriptions")
        self.drop_unbuildable()

    def leave_out_boxes(self) -> list[str]:
        """Drop the alignments, and the systems whose attention they supervise."""
        if [*(systems := self.values["image_systems"])] == ["mmt-overlap"]:  # or none would see
            unsupervised = deepcopy(systems["mmt-overlap"]).items()
            systems["mmt"] = {k: v for k, v in unsupervised if k not in ("beta", "fusion")}
        gone = self._leave_out(lambda system: system.needs_alignments)
        self.put("align", [])
        return _skipped(gone, "supervising attention needs Entities, and regions that have boxes")

    def leave_out_descriptions(self) -> None:
        """With the describers that need them."""
        self._leave_out(lambda system: system.describes == "target")
        self.remove("corpus.descriptions")

    def needs(self, test: Callable[[System], bool]) -> bool:
        """Whether the test holds of the baseline, without which a preset has no use."""
        plan = self.plan
        return any(
            test(each) for each in plan.systems if each.name == plan.params.evaluate.baseline
        )

    def drop_unbuildable(self) -> list[str]:
        """Drop what the preset builds of, or tests against, systems that are gone.

        What the user has set stays, since it may be a misspelling. Returns remarks for them.
        """
        plan, remarks = self.plan, {}
        for system in plan.systems:
            parts = system.parts if isinstance(system, Composite) else ()
            gone = [name for _, name, _ in parts if name not in members(plan)]
            if gone and not self._was_set(system.key):
                self.remove(system.key)
                remarks[system.key] = (
                    f"Skipped {system.key.rpartition('.')[2]}, because it needs {gone[0]}, which "
                    "this workspace does not train."
                )
        params, names = plan.params.evaluate, {each.name for each in self.plan.systems}
        if not (names.issuperset(params.against) or self._was_set("evaluate.against")):
            self.put("evaluate.against", [name for name in params.against if name in names])
        if params.baseline not in (*names, None) and not self._was_set("evaluate.baseline"):
            self.put("evaluate.baseline", None)
            remarks["evaluate.baseline"] = (
                f"There is no {params.baseline} here, so no system is tested against a baseline. "
                "Name one in evaluate.baseline."
            )
        return list(remarks.values())

    def shorten(self, minutes: float) -> None:
        """Share `minutes` among a language's trainings, and cut what is extracted and scored."""
        params = self.plan.params
        self.values["seeds"][1:] = []
        policies = self.values["evaluate"]["policies"]
        policies[1:] = [name for name in policies[1:] if name == "full"]
        for name in [name for name in params.corpus.splits if name not in (TRAIN, VAL)][1:]:
            self.remove(f"corpus.splits.{name}")
        if params.features and not params.demo.draw:
            self.put("images.limit", PICTURED_SENTENCES)
        plan = self.plan
        for _, key, _ in plan.entries("added_text"):
            self.put(f"{key}.select", ADDED_SENTENCES)
        for _, key, _ in plan.entries("evaluate.phrase_based"):
            self.put(f"{key}.tuning_rounds", 0)
        if plan.translates:
            self._share(minutes)

    def _share(self, minutes: float) -> None:
        """As steps, since equal minutes would give a slower system fewer. Proportions stay."""
        params = (plan := self.plan).params
        runs = [
            (system.key, system.recipe)
            for system in plan.systems
            if system.recipe
            for _ in system.runs(plan, params.langs[0])
        ]
        has_steps = all(recipe.train.steps for _, recipe in runs)
        usual = {key: (has_steps and recipe.train.steps) or 1 for key, recipe in runs}
        scale = 60 * minutes / sum(usual[key] * _seconds_a_step(recipe) for key, recipe in runs)
        steps = {key: max(FEWEST_STEPS, round(scale * each)) for key, each in usual.items()}
        steps = {key: min(steps[key], recipe.train.steps or steps[key]) for key, recipe in runs}
        self.put("train.steps", most := max(steps.values()))
        self.put("train.validate_every", params.train.epochs)  # so only at the end
        self.remove("train.minutes")
        for system in self.networks():
            if system.home != paths.TEACHERS:  # no policy that is left would use it
                self.remove(f"{system.key}.learn_policy")
            for key in ("steps", "minutes", "validate_every"):
                self.remove(f"{system.key}.train.{key}")
            if steps.get(system.key, most) != most:
                self.put(f"{system.key}.train.steps", steps[system.key])

    def unreached_limits(self) -> Iterator[str]:
        """Remarks for a user who has set a shared limit, and not the systems' own."""
        for limit in ("steps", "minutes", "epochs"):
            unreached = [
                each.name
                for each in self.networks()
                if limit in each.entry.train and not self._was_set(f"{each.key}.train.{limit}")
            ]
            key = f"train.{limit}"
            if unreached and key in self._set_keys and value_at(self.values, key):
                yield (
                    f"{key} does not reach the systems with their own: {', '.join(unreached)}. "
                    "Set theirs too, or shorten the whole preset with --trial MINUTES."
                )

    def networks(self) -> list[Network]:
        return [system for system in self.plan.systems if isinstance(system, Network)]

    def adopt_local_weights(self) -> dict[Path, Path]:
        """Point weights at the folder that DVC watches. Returns the links that this needs.

        The plan refuses weights that lie elsewhere, so this alone reads the file's own values.
        """
        links: dict[Path, Path] = {}
        features = self.values.get("features")
        for name, settings in features.items() if isinstance(features, dict) else ():
            weights = settings.get("weights") if isinstance(settings, dict) else None
            if not isinstance(weights, str) or is_hub_name(weights):
                continue
            if paths.WEIGHTS not in (target := Path(weights).expanduser()).parents:
                link = paths.WEIGHTS / f"{name}{target.suffix}"
                needs_folder = settings.get("detector", "butd") != "butd"
                if needs_folder and target.name == "model.safetensors":
                    target = target.parent
                if target.is_dir():  # DVC does not look into a linked folder
                    link = paths.WEIGHTS / name
                    links |= {link / each.name: each for each in target.iterdir() if each.is_file()}
                else:
                    links[link] = target
                settings["weights"] = link.as_posix()
        return links

    def adopt_descriptions(self) -> dict[Path, Path]:
        """Returns the links that keep this machine's paths out of params.yaml."""
        links = {}
        for name, key, settings in self.plan.entries("features"):
            if settings.file and (settings.file.is_absolute() or settings.file.exists()):
                link = paths.DESCRIPTIONS / (name + "".join(settings.file.suffixes[-2:]))
                links[link] = settings.file
                self.put(f"{key}.file", link.as_posix())
        return links

    def _use_only(self, new: str, settings: Any) -> None:
        """One feature set, which every system that sees pictures then uses."""
        plan = self.plan
        names = {old: f"{s.name}-{new}" for old, (s, seen) in members(plan).items() if seen}
        self.put("features", {new: settings})
        for system in plan.systems:
            if isinstance(system, Network):
                self.remove(f"{system.key}.features")
            if not isinstance(system, Composite):
                continue
            for key, _, _ in system.parts:
                old = getattr(system.entry, key)
                renamed = (
                    [names.get(n, n) for n in old] if isinstance(old, list) else names.get(old, old)
                )
                if renamed != old:
                    self.put(f"{system.key}.{key}", renamed)
        if plan.block("evaluate.yardsticks").nearest_image:
            self.put("evaluate.yardsticks.nearest_image", [new])

    def _leave_out(self, is_unwanted: Callable[[Network], bool]) -> list[str]:
        """Returns the names of those that go, and of their fine-tunings."""
        before = self.networks()
        for system in filter(is_unwanted, before):
            self.remove(system.key)
        parents = self.values["fine_tune"]["parents"]
        parents[:] = [name for name in parents if name in self.values["image_systems"]]
        left = {system.name for system in self.networks()}
        return [system.name for system in before if system.name not in left]

    def _was_set(self, key: str) -> bool:
        """Whether `--set` has touched this dotted key."""
        return any(overlap(key, each) for each in self._set_keys)


def _file_of(name: str) -> Path:
    known = sorted(path.stem for path in PRESETS.glob("*.yaml"))
    if name not in known:
        guess = f" Did you mean {meant}?" if (meant := nearest(name, known)) else ""
        raise InputError(f"There is no preset {name!r}. Choose from {', '.join(known)}.{guess}")
    return PRESETS / f"{name}.yaml"


def _seconds_a_step(recipe: Recipe) -> float:
    """An estimate, so that a trial takes the same steps on every machine."""
    shape, train = recipe.shape, recipe.train
    attention, feed_forward = 4 * shape.width**2, 2 * shape.width * shape.feed_forward
    weights = shape.encoder_layers * (attention + feed_forward)
    weights += shape.decoder_layers * (2 * attention + feed_forward)
    tokens = train.batch_size * (1 if train.batch_unit == "tokens" else TOKENS_A_SENTENCE)
    return tokens * (SECONDS_A_TOKEN + weights * SECONDS_A_TOKEN_AND_WEIGHT)


def _skipped(names: list[str], reason: str) -> list[str]:
    return [f"Skipped {', '.join(names)}, because {reason}."] if names else []
