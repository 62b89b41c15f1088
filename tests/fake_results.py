"""Made-up inputs of the report stage, with numbers that a test can work out."""

import json
from collections import defaultdict
from contextlib import chdir
from itertools import product

import pandas as pd
from PIL import Image

from simmt.common.textfiles import write_lines
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.evaluation.outputs import Condition, Output, output_folder, write_output
from simmt.pipeline.plan import paths
from simmt.pipeline.stages import report
from tests.plans import run_main

POLICIES = ("wait-1", "wait-2", "wait-3", "full")
# name -> AL, points above wait-1
ADAPTIVE = {
    "wait-if-unsure-1-30": (1.5, 3),
    "wait-if-unsure-1-60": (2.5, 4),
    "wait-if-diff-1": (3.5, 2),
}
# name -> features, regime, points above the baseline
GRID = {
    "nmt": ("none", "prefix", 0),
    "whole": ("none", "consecutive", -6),
    **{f"eager{k}": ("none", f"wait-{k}", -2 - k) for k in (1, 2, 3)},
    "mmt": ("butd", "prefix", 0.5),
    "mmt-sup": ("butd", "prefix", 1),
    "mmt-sup-ft": ("butd", "prefix", 3),
    "mmt-ft": ("butd", "prefix", 0.7),
}
SPLITS = ("train", "val", "test2016", "test2017", "coco")
WITH_BOXES = ("val", "test2016")
QUALITY = {"bleu": 30, "meteor": 50, "ter": 60, "chrf": 55}
REGION_EFFECT = {"none": 0, "detected": 0, "gold": 5, "shuffled": -4}

MARKUP = "</script><script>window.broken=1</script>"
SOURCES = ["a dog runs .", f"a cat &apos;s t @-@ shirt &lt;script&gt; {MARKUP}", "birds fly ."]
REFERENCES = ["ein hund rennt .", "eine katze im hemd", "vögel fliegen ."]
BOXES = [[0.1, 0.1, 0.4, 0.5], [0.5, 0.5, 0.9, 0.9]]
LABELS = ["cat", "<img src=x>"]
TABLE_COLUMNS = {
    "scores": "system features lang split policy regions seed metric value",
    "means": "system features lang split policy regions metric seeds mean deviation low high",
    "tests": "system features lang split policy regions metric against difference p",
    "subsets": "system features lang split policy regions seed subset sentences metric value",
    "yardsticks": "features lang split regions choice metric value",
    "curves": "system features lang seed step epoch lr translation_loss fusion_loss score",
}


def make_report(folder, **options):
    folder.mkdir(exist_ok=True)
    with chdir(folder):
        FakeResults(**options).write()
        run_main(report)
    return folder / "results"


class FakeResults:
    """A score is QUALITY + the system's gain + the policy's index + REGION_EFFECT; TER falls so.

    Only the second sentence's translation depends on the picture, and the third's is empty.
    """

    def __init__(
        self,
        langs=("de",),
        seeds=(1,),
        systems=GRID,
        splits=SPLITS,
        outside=(),
        synthetic=False,
        policies=POLICIES,
        beam=1,
    ):
        self.langs, self.seeds, self.systems, self.splits = langs, seeds, systems, splits
        self.outside, self.synthetic, self.policies = outside, synthetic, policies
        self.beam = beam
        self.has_images = any(features != "none" for features, *_ in systems.values())

    def write(self):
        params = {
            "version": 1,
            "langs": self.langs,
            "seeds": self.seeds,
            "corpus": {"splits": {split: split for split in self.splits}},
            "demo": {"draw": ["scenes"] if self.synthetic else []},
        }
        write_lines(paths.RESULTS.parent / "params.yaml", [json.dumps(params)])
        paths.PICTURES.mkdir(parents=True)
        for split in self.splits:
            write_lines(paths.text("en", split), [*SOURCES, f"unused in {split}"])
            images = [f"{split}{row}" if self._pictured(split) else None for row in range(3)]
            Selection([0, 1, 2], images).save(paths.sentences(split))
            for image in filter(None, images):
                Image.new("RGB", (120, 90), "tan").save(paths.picture(image))
        for lang in self.langs:
            self._language(lang)

    def _pictured(self, split):
        return self.has_images and split != "coco"

    def _language(self, lang):
        self.rows, folder = defaultdict(list), paths.evaluation(lang)
        self.metrics = [name for name in QUALITY if name != "meteor" or lang != "xx"]
        splits = [s for s in self.splits if lang != "cs" or s not in ("test2017", "coco")]
        for split in splits:
            write_lines(paths.text(lang, split), [*REFERENCES, f"übrig in {split}"])
        splits.remove("train")
        models = {}
        for name, (features, regime, gain) in self.systems.items():
            for seed in self.seeds:
                models[self._model(name, seed)] = self._description(name, features, regime)
                for step in (1, 2, 3):
                    losses = (4 / step + seed / 10, ("sup" in name) / step)
                    curve = (name, features, lang, seed, 900 * step, step, 0.1, *losses)
                    self.rows["curves"].append((*curve, 40 + gain - 9 / step))
            for split, policy in product(splits, self.policies):
                for regions in self._regions(features, split):
                    condition = Condition(name, features, lang, split, policy, regions)
                    self._score(condition, gain)
                    self._translate(condition)
        for name in self.outside:
            self._score(Condition(name, "none", lang, "test2016", "wait-1", "none"), 2)
        if self.has_images:
            choices = {"random": 11, "largest": 22, "best": 99}.items()
            for regions, (choice, value) in product(("detected", "gold"), choices):
                key = ("butd", lang, "test2016", regions, choice)
                self.rows["yardsticks"].append((*key, "grounding", value))
        for name, columns in TABLE_COLUMNS.items():
            table = pd.DataFrame(self.rows[name], columns=columns.split())
            table.to_csv(folder / f"{name}.csv", index=False)
        about = {
            "signatures": {name: f"{name}|paraphrases:no" for name in self.metrics},
            "sentences": dict.fromkeys(splits, 3),
            "lacking": {"label_cosine": "Needs word vectors."},
            "models": models,
            "beam": self.beam,
        }
        (folder / "about.json").write_text(json.dumps(about))
        examples = {s: [self._example(s, r) for r in range(3) if self._pictured(s)] for s in splits}
        (folder / "examples.json").write_text(json.dumps(examples))

    def _model(self, name, seed):
        features = self.systems[name][0]
        return paths.model_name(name, None if features == "none" else features, seed)

    def _regions(self, features, split):
        if features == "none":
            return ["none"]
        gold = ["gold"] if split in WITH_BOXES else []
        return ["detected", "shuffled", *gold] if self._pictured(split) else []

    def _description(self, name, features, regime):
        shape = {"encoder_layers": 6, "decoder_layers": 6, "width": 512, "feed_forward": 2048}
        limits = {"epochs": 100, "patience": 30, "steps": None, "minutes": None, "stop_on": "bleu"}
        settings = {"detector": features, "regions": 36, "weights": "unc-nlp/frcnn-vg-finetuned"}
        return {
            "system": name,
            "features": features,
            "parameters": 1000,
            "network": {"shape": shape | {"heads": 8}, "fusion": "cross-modal"},
            "provenance": {"settings": settings},
            "training": {
                "regime": regime,
                "regions": "detected",
                "beta": float("sup" in name),
                "params": limits,
                "planned_steps": 1000,
                "parent": None,
            },
        }

    def _score(self, condition, gain):
        gain += REGION_EFFECT[condition.regions]
        fixed = {policy: (index + 1, index) for index, policy in enumerate(POLICIES)}
        (al, lag), deviation = (fixed | ADAPTIVE)[condition.policy], 0.2 if self.seeds[1:] else None
        values = {f"prefix{words}": 70 - 10 * words + gain + lag for words in (1, 2, 3)}
        if condition.system in self.systems:
            values |= dict.fromkeys(("al", "laal", "ap", "dal"), al) | {"length_ratio": 0.98}
        if condition.features != "none" and condition.split in WITH_BOXES:
            values["grounding"] = 40 + gain
        for metric in self.metrics:
            sign = -1 if metric == "ter" else 1
            values[metric] = value = QUALITY[metric] + sign * (gain + lag)
            for seed in self.seeds:
                subset = (*condition, seed, "with-unknown", 1, metric, value - 10 + seed)
                self.rows["subsets"].append(subset)
            if condition.split != "val" and condition.system != "nmt":
                p = 0.001 if abs(gain) >= 2 else 0.3
                self.rows["tests"].append((*condition, metric, "baseline", sign * gain, p))
                self.rows["tests"].append((*condition, metric, "shuffled", sign * 4, 0.02))
        for metric, value in values.items():
            interval = (value - 1, value + 1) if metric in QUALITY else (None, None)
            mean = (metric, len(self.seeds), value, deviation, *interval)
            self.rows["means"].append((*condition, *mean))
            self.rows["scores"] += [(*condition, seed, metric, value) for seed in self.seeds]

    def _translate(self, condition):
        second = REFERENCES[1] if condition.regions == "detected" else "ein katze im hemd"
        lines, sources = [REFERENCES[0], second, ""], [source.split() for source in SOURCES]
        k = 99 if condition.policy == "full" else int(condition.policy[-1]) or 1
        delays = [
            [min(k + written, len(source)) for written in range(len(line.split()))]
            for line, source in zip(lines, sources, strict=True)
        ]
        model = paths.evaluation(condition.lang) / self._model(condition.system, self.seeds[0])
        place = output_folder(model, condition.split, condition.policy, condition.regions)
        write_output(place, Output(condition, self.seeds[0], lines, delays), sources, REFERENCES)

    def _example(self, split, row):
        """The second word names the first box, and only supervised systems attend to it."""
        words, boxed = range(len(SOURCES[row].split())), split in WITH_BOXES
        attention = {}
        for name, (features, *_) in self.systems.items():
            if features != "none":
                weights = [[0.9, 0.1] if "sup" in name and w == 1 else [0.3, 0.7] for w in words]
                kinds = ["detected", "gold"] if boxed else ["detected"]
                attention[self._model(name, self.seeds[0])] = dict.fromkeys(kinds, weights)
        regions = {"boxes": BOXES, "labels": LABELS}
        return {
            "row": row,
            "image": f"{split}{row}",
            "boxes": BOXES if boxed else [],
            "links": [[0] if word == 1 else [] for word in words] if boxed else [],
            "detected": {features: regions for features, *_ in self.systems.values()},
            "attention": attention,
        }
