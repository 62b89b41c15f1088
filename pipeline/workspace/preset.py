"""A `params.yaml`, such as a preset's, edited with its comments kept."""

import io
from itertools import product
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from simmt.common.errors import InputError
from simmt.features.hub import is_hub_name
from simmt.features.settings import DEFAULT_WEIGHTS
from simmt.pipeline.plan import TRAIN, VAL, Plan, paths
from simmt.pipeline.plan.parsing import value_at
from simmt.pipeline.plan.systems import merged_train

# Shortening a whole preset for a first try.

PICTURED_SENTENCES = 200  # of each split; extraction would otherwise take hours
ADDED_SENTENCES = 1000  # of each added text
LEAST_MINUTES = 0.01


def shorten(values: Any, minutes: float) -> None:
    """Share `minutes` among a language's trainings, and cut what is extracted and scored."""
    values["seeds"][1:] = []
    policies, splits = values["evaluate"]["policies"], values["corpus"]["splits"]
    policies[1:] = [each for each in policies[1:] if each == "full"]
    for name in [name for name in splits if name not in (TRAIN, VAL)][1:]:
        del splits[name]
    if values["features"] and not values["demo"]["draw"]:
        values["images"]["limit"] = PICTURED_SENTENCES

    plan = Plan(values, Path())
    trained = [each.members[0].system for each in plan.decoders(plan.params.langs[0])]
    trained += plan.pretrained.values()
    trained += [each for each in plan.image_systems.values() if each.describes == "source"]
    lang = plan.params.langs[0]
    trained += [each for name, each in plan.teachers.items() if plan.teacher(name, lang).is_trained]
    for system in (*values["text_systems"].values(), *values["image_systems"].values()):
        system.pop("learn_policy", None)  # no policy that is left would use it
    for text in values.get("added_text", {}).values():
        text["select"] = ADDED_SENTENCES
    for system in values["evaluate"].get("phrase_based", {}).values():
        system["tuning_rounds"] = 0
    # A preset that gives its trainings minutes keeps their proportions.
    usual = {s.key: merged_train(plan.params.train, s.entry.train).get("minutes") for s in trained}
    weights = {key: float(each or 1) if all(usual.values()) else 1 for key, each in usual.items()}
    total = sum(weights[system.key] for system in trained)
    shares = {key: max(LEAST_MINUTES, round(minutes * weights[key] / total, 2)) for key in weights}
    values["train"]["minutes"] = longest = max(shares.values())
    for key, share in shares.items():
        if share != longest or own_minutes(values, key):
            value_at(values, key).setdefault("train", {})["minutes"] = share


def own_minutes(values: Any, key: str) -> bool:
    """Whether the system at this dotted key sets aside the shared `train.minutes`."""
    return value_at(values, f"{key}.train.minutes") is not None


PRESETS = Path(__file__).parent / "presets"
BUILT = ("chains", "retrieval", "rerankers")  # the blocks of `evaluate` that name models


def _on_features(value: Any, old: list[str], new: str) -> Any:
    """A model's name ends in that of its feature set."""
    if isinstance(value, list):
        return [_on_features(each, old, new) for each in value]
    system, _, features = str(value).rpartition("-")
    return f"{system}-{new}" if system and features in old else value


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
    def __init__(self, name: str) -> None:
        known = sorted(path.stem for path in PRESETS.glob("*.yaml"))
        if name not in known:
            raise InputError(f"There is no preset {name!r}. Choose from {', '.join(known)}.")
        super().__init__(PRESETS / f"{name}.yaml", keeps_quotes=False)
        # No key of params.yaml, so it is taken out.
        self._train_if_text_only = self.values.pop("train_if_text_only", {})
        self._own_built = [*self._built_systems().values()]

    def use_demo_data(self) -> None:
        demo = Preset("demo").values
        descriptions = self.values["corpus"].get("descriptions")
        for block in ("demo", "inputs", "corpus"):
            self.values[block] = demo[block]
        if descriptions:
            self.values["corpus"]["descriptions"] = {"splits": {**demo["corpus"]["splits"]}}
            self.values["demo"]["scenes"]["descriptions"] = 5
        self.values["train"]["epochs"] = demo["train"]["epochs"]  # scenes are soon learnt
        self._replace_features(demo["features"])

    def _replace_features(self, features: Any) -> None:
        """With one set, which every image system then uses."""
        (new,), old = features, [*self.values["features"]]
        self.values["features"] = features
        for system in self.values["image_systems"].values():
            system.pop("features", None)
        for entry in self._built_systems().values():
            for key, value in entry.items():
                entry[key] = _on_features(value, old, new)
        if (yardsticks := self.values["evaluate"].get("yardsticks", {})).get("nearest_image"):
            yardsticks["nearest_image"] = [new]

    def _built_systems(self) -> dict[tuple[str, str], Any]:
        """By their block and name."""
        evaluate = self.values.get("evaluate", {})
        return {(b, name): each for b in BUILT for name, each in evaluate.get(b, {}).items()}

    def drop_built_of_missing_models(self) -> list[str]:
        """Only the preset's own, as a user's may have a misspelt name. Returns their names."""
        systems, features = (self.values.get(block, ()) for block in ("image_systems", "features"))
        known = {f"{system}-{each}" for system, each in product(systems, features)}
        known |= {*self.values.get("text_systems", ())}
        known |= {*self.values.get("evaluate", {}).get("phrase_based", ())}
        dropped = []
        for (block, name), entry in self._built_systems().items():
            members = [each for each in entry.values() if isinstance(each, str)]
            is_own = any(entry is each for each in self._own_built)
            if is_own and not known.issuperset([*members, *entry.get("models", ())]):
                del self.values["evaluate"][block][name]
                dropped.append(name)
        return dropped

    def leave_out_descriptions(self) -> None:
        """With the describers that need them."""
        systems = self.values.get("image_systems", {})
        del self.values["corpus"]["descriptions"]
        for name in [name for name in systems if systems[name].get("describes") == "target"]:
            del systems[name]

    def use_detector(self, detector: str) -> None:
        if detector not in DEFAULT_WEIGHTS:
            raise InputError(f"There is no detector {detector!r}. Choose butd, detr or encoder.")
        if detector not in self.values["features"]:
            settings: dict[str, Any] = {"detector": detector, "weights": DEFAULT_WEIGHTS[detector]}
            settings |= {} if detector == "encoder" else {"regions": 36}
            self._replace_features({detector: settings})
            self.values["demo"]["train"] = []

    def use_weights(self, weights: str) -> None:
        """For the first feature set, and the others that come from the same model."""
        sets = list(self.values["features"].values())
        for settings in [each for each in sets if each.get("weights") == sets[0].get("weights")]:
            settings["weights"] = weights

    def leave_out_images(self) -> None:
        for block in ("features", "image_systems"):
            self.values[block] = {}
        self.values["align"], self.values["demo"]["train"] = [], []
        # With no image system to keep pace with, a pretrained model needs no further training.
        systems, pretrained = self.values["text_systems"], self.values["pretrained"]
        for name in [name for name in systems if "start" in systems[name]]:
            if not (start := pretrained[systems[name]["start"]]).get("extra_text"):
                learns = systems[name].get("learn_policy")
                systems[name] = start.copy()  # after added text, though, the real pairs must follow
                systems[name].update({"learn_policy": True} if learns else {})
        starts = {each.get("start") for each in systems.values()}
        self.values["pretrained"] = {
            name: pretrained[name] for name in pretrained if name in starts
        }
        self.drop_built_of_missing_models()
        self.values["corpus"].pop("descriptions", None)
        self.values["train"].update(self._train_if_text_only)
        self.values["fine_tune"] = {"parents": [], "recipes": {}}

    def use_store(self, store: Path) -> None:
        """Imported features have no gold boxes, so the systems that train on those go."""
        self._replace_features({store.stem: {"store": store.as_posix()}})
        self.values["demo"]["train"] = []
        systems = self.values["image_systems"]
        for name in [name for name in systems if systems[name].get("regions") == "gold"]:
            del systems[name]
        self.values["fine_tune"] = {"parents": [], "recipes": {}}

    def leave_out_boxes(self) -> None:
        """Drop the alignments, and the systems whose attention they supervise."""
        from simmt.model.fusions import FUSIONS  # it imports torch, which takes seconds

        self.values["align"], systems = [], self.values["image_systems"]
        for name, system in list(systems.items()):
            fusion = {**self.values["fusion"], **system.get("fusion", {})}
            if system.get("beta") and FUSIONS[fusion["name"]].attends:
                del systems[name]

    def set(self, assignment: str) -> None:
        """Apply KEY=VALUE, where KEY is dotted and VALUE is YAML."""
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment} has no value. Write it as KEY=VALUE.")
        try:
            value = self._yaml.load(text)
        except YAMLError:
            raise InputError(f"--set {assignment}: the value is not valid YAML. Mend it.") from None
        *parents, last = key.strip().split(".")
        block = self.values
        for parent in parents:
            block = block.setdefault(parent, {})
            if not isinstance(block, dict):
                raise InputError(f"--set {assignment}: {parent} has no keys. Set {parent} itself.")
        block[last] = value
        self._own_built = [each for each in self._own_built if each is not block]

    def adopt_local_weights(self) -> dict[Path, Path]:
        """Point weights at the folder that DVC watches. Returns the links that this needs."""
        links: dict[Path, Path] = {}
        features = self.values["features"]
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
