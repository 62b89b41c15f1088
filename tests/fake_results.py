"""Made-up inputs of the report stage, with numbers that a test can work out."""

import json
from collections import defaultdict
from contextlib import chdir
from itertools import product

import pandas as pd
from PIL import Image

from simmt.common.textfiles import read_lines, write_lines
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.plan import paths
from simmt.pipeline.report import published
from simmt.pipeline.stages import report
from simmt.pipeline.systems.outputs import (
    TRANSLATION,
    Condition,
    Output,
    output_folder,
    write_output,
)
from tests.plans import run_main

POLICIES = ("wait-1", "wait-2", "wait-3", "full")
# name -> AL, points above wait-1
ADAPTIVE = {
    "wait-if-unsure-1-30": (1.5, 3),
    "wait-if-unsure-1-60": (2.5, 4),
    "wait-if-diff-1": (3.5, 2),
}
LEARNT = {"wait-learnt-20": (1.5, 5)}  # which only nmt has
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
PROBES = {
    "mmt-noise": ("noise", "prefix", 0.2),
    "nmt-colours": ("none", "prefix", -8),
    "mmt-colours": ("butd", "prefix", -4),
}
SPLITS = ("train", "val", "test2016", "test2017", "coco")
WITH_BOXES = ("val", "test2016")
QUALITY = {"bleu": 30, "meteor": 50, "ter": 60, "chrf": 55}
SIGNATURES = {
    "bleu": "nrefs:1|case:mixed|eff:no|tok:none|smooth:exp|version:2.5.1",
    "meteor": "nrefs:1|paraphrases:no",
    "ter": "nrefs:1|case:lc|tok:tercom|norm:no|punct:yes|asian:no|version:2.5.1",
    "chrf": "nrefs:1|case:mixed|eff:yes|nc:6|nw:0|space:no|version:2.5.1",
}
WITH_INTERVALS = (*QUALITY, "invented", "aligned_lag", "yaal", "atd")
REGION_EFFECT = {"none": 0, "detected": 0, "gold": 5, "shuffled": -4}

MARKUP = "</script><script>window.broken=1</script>"
SOURCES = ["a dog runs .", f"a cat &apos;s t @-@ shirt &lt;script&gt; {MARKUP}", "birds fly ."]
REFERENCES = ["ein hund rennt .", "eine katze im hemd", "vögel fliegen ."]
# With the wrong picture, two phrases change places and one word is another.
SWAPPED = {
    "source": "a circle lies below a yellow flower and next to a red heart .",
    "right": "ein kreis liegt unter einer gelben blume und neben einem roten herzen .",
    "wrong": "ein kreis liegt unter einem gelben herzen und neben einer gelben blume .",
}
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


def pass_for_multi30k(monkeypatch, langs):
    """The made-up train and test2016 of the current folder then get the published figures."""
    digests = {
        split: {
            lang: published.digest(read_lines(paths.text(lang, split))) for lang in ("en", *langs)
        }
        for split in ("train", "test2016")
    }
    monkeypatch.setitem(published.paper(), "digests", digests)


class FakeResults:
    """A score is QUALITY + the system's gain + the policy's index + REGION_EFFECT; TER falls so.

    The second sentence's translation depends on the picture, and the third's is empty. The fourth
    line is not used. Where `sizes` asks for more, line 5 is SWAPPED, and from there on a text-only
    system leaves out the last words of a sentence: its line's number modulo 4.
    """

    examples = 4  # the sentences of a split that have a picture and attention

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
        sizes=None,
        training=None,
        is_linked=False,
        has_start=False,
    ):
        """`training` adds to a system's record. `is_linked` adds `invented` and the lags.

        With `has_start`, nmt has 100 steps after the 2,500 of `base`.
        """
        self.has_start = has_start
        if has_start:
            start = {"planned_steps": 2500, "work_key": "base", "params": {"stop_on": "chrf"}}
            training = {"nmt": {"planned_steps": 100, "parent": start}}
        self.training, self.is_linked = training or {}, is_linked
        self.langs, self.seeds, self.systems, self.splits = langs, seeds, systems, splits
        self.outside, self.synthetic, self.policies = outside, synthetic, policies
        self.beam, self.sizes = beam, sizes or {}
        self.has_images = any(features != "none" for features, *_ in systems.values())

    def write(self):
        params = {
            "version": 1,
            "langs": self.langs,
            "seeds": self.seeds,
            "corpus": {"splits": {split: split for split in self.splits}, "extra": {"news": "n"}},
            "demo": {"draw": ["scenes"] if self.synthetic else []},
        }
        if self.has_start:
            params |= {"pretrained": {"base": {}}, "text_systems": {"nmt": {"start": "base"}}}
        write_lines(paths.RESULTS.parent / "params.yaml", [json.dumps(params)])
        paths.PICTURES.mkdir(parents=True)
        for split in self.splits:
            write_lines(paths.text("en", split), self.text("en", split))
            used = self.used(split)
            images = [f"{split}{line}" if self.pictured(split) else None for line in used]
            Selection(used, images).save(paths.sentences(split))
            for image in filter(None, images[: self.examples]):
                self.picture().save(paths.picture(image), quality=85)
        for lang in self.langs:
            self._language(lang)

    def text(self, lang, split):
        numbers = range(6, self.sizes.get(split, 3) + 2)
        if lang == "en":
            lines = [*SOURCES, f"unused in {split}", SWAPPED["source"]]
            lines += [f"sentence {number} is one of many ." for number in numbers]
        else:
            lines = [*REFERENCES, f"übrig in {split}", SWAPPED["right"]]
            lines += [f"satz {number} ist einer von vielen ." for number in numbers]
        return lines[: self.sizes.get(split, 3) + 1]

    def used(self, split):
        return [line for line in range(len(self.text("en", split))) if line != 3]

    def picture(self):
        return Image.new("RGB", (120, 90), "tan")

    def translations(self, condition):
        lines = self._selected(condition.lang, condition.split)
        if condition.regions == "none":
            words = enumerate(map(str.split, lines[4:]), 6)
            lines[4:] = [" ".join(each[: len(each) - number % 4]) for number, each in words]
        if condition.regions != "detected":
            lines[1] = "ein katze im hemd"
        if condition.regions == "shuffled" and lines[3:]:
            lines[3] = SWAPPED["wrong"]
        lines[2] = ""
        return lines

    def _selected(self, lang, split):
        lines = self.text(lang, split)
        return [lines[line] for line in self.used(split)]

    def pictured(self, split):
        return self.has_images and split != "coco"

    def _language(self, lang):
        self.rows, folder = defaultdict(list), paths.evaluation(lang)
        self.metrics = [name for name in QUALITY if name != "meteor" or lang != "xx"]
        splits = [s for s in self.splits if lang != "cs" or s not in ("test2017", "coco")]
        for split in splits:
            write_lines(paths.text(lang, split), self.text(lang, split))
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
                if policy in LEARNT and name != "nmt":
                    continue
                for regions in self._regions(features, split):
                    condition = Condition(name, features, lang, split, policy, regions)
                    self._score(condition, gain)
                    self._translate(condition)
        for step in (500, 2500) if self.has_start else ():
            self.rows["curves"].append(("base (start)", "none", lang, 1, step, 1, 0.1, 5, 0, 30))
        for name in self.outside:
            self._score(Condition(name, "none", lang, "test2016", "wait-1", "none"), 2)
            place = output_folder(folder / f"{name}-7", "test2016", "wait-1", "none")
            write_lines(place / TRANSLATION, self._selected(lang, "test2016"))
        if self.has_images:
            choices = {"random": 11, "largest": 22, "best": 99}.items()
            for regions, (choice, value) in product(("detected", "gold"), choices):
                key = ("butd", lang, "test2016", regions, choice)
                self.rows["yardsticks"].append((*key, "grounding", value))
        if self.is_linked:
            key = ("none", lang, "test2016", "none")
            self.rows["yardsticks"].append((*key, "reference", "invented", 4))
            self.rows["yardsticks"].append((*key, "reference wait-1", "aligned_lag", -0.25))
        for name, columns in TABLE_COLUMNS.items():
            table = pd.DataFrame(self.rows[name], columns=columns.split())
            table.to_csv(folder / f"{name}.csv", index=False)
        about = {
            "signatures": {name: SIGNATURES[name] for name in self.metrics},
            "sentences": {split: len(self.used(split)) for split in splits},
            "lacking": {"label_cosine": "Needs word vectors."},
            "models": models,
            "beam": self.beam,
        }
        (folder / "about.json").write_text(json.dumps(about))
        rows = {s: range(len(self.used(s)))[: self.examples] for s in filter(self.pictured, splits)}
        examples = {s: [self.example(s, row) for row in rows.get(s, [])] for s in splits}
        (folder / "examples.json").write_text(json.dumps(examples))

    def _model(self, name, seed):
        features = self.systems[name][0]
        return paths.model_name(name, None if features == "none" else features, seed)

    def _regions(self, features, split):
        if features == "none":
            return ["none"]
        gold = ["gold"] if split in WITH_BOXES else []
        return ["detected", "shuffled", *gold] if self.pictured(split) else []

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
                "work_key": name,
                "parent": {"work_key": "mmt"} if name.endswith("-ft") else None,
                "mask": "colours" if name.endswith("-colours") else None,
                **self.training.get(name, {}),
            },
        }

    def _score(self, condition, gain):
        gain += REGION_EFFECT[condition.regions]
        fixed = {policy: (index + 1, index) for index, policy in enumerate(POLICIES)}
        (al, lag), deviation = (
            (fixed | ADAPTIVE | LEARNT)[condition.policy],
            0.2 if self.seeds[1:] else None,
        )
        values = {f"prefix{words}": 70 - 10 * words + gain + lag for words in (1, 2, 3)}
        if condition.system in self.systems:
            values |= dict.fromkeys(("al", "laal", "ap", "dal"), al) | {"length_ratio": 0.98}
        if condition.features != "none" and condition.split in WITH_BOXES:
            values["grounding"] = 40 + gain
        if self.systems.keys() & PROBES.keys():
            values |= dict.fromkeys(("contrastive", "contrastive_both", "masked_words"), 60 + gain)
            for metric, control in product(
                ("bleu", "prefix1", "masked_words"), ("noise", "masked")
            ):
                self.rows["tests"].append((*condition, metric, control, gain, 0.04))
        if condition.split != "val":
            # The best system gains 3, and one that gains 2 or more is tied with it.
            against_best = ("best", gain - 3, 0.4 if gain >= 2 else 0.01)
            self.rows["tests"] += [(*condition, metric, *against_best) for metric in self.metrics]
        if self.is_linked:
            values |= {"invented": 10 - gain, "aligned_lag": al - 1.5, "atd": al + 1}
            values |= {} if condition.policy == "full" else {"yaal": al}
            if condition.system != "nmt":
                self.rows["tests"].append((*condition, "invented", "baseline", -gain, 0.01))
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
            interval = (value - 1, value + 1) if metric in WITH_INTERVALS else (None, None)
            mean = (metric, len(self.seeds), value, deviation, *interval)
            self.rows["means"].append((*condition, *mean))
            seeds = self.seeds if condition.system in self.systems else [7]
            self.rows["scores"] += [(*condition, seed, metric, value) for seed in seeds]

    def _translate(self, condition):
        lines = self.translations(condition)
        sources = [source.split() for source in self._selected("en", condition.split)]
        k = 99 if condition.policy == "full" else int(condition.policy[-1]) or 1
        k += condition.policy in ADAPTIVE and condition.features == "none"  # it waits for longer
        delays = [
            [min(k + written, len(source)) for written in range(len(line.split()))]
            for line, source in zip(lines, sources, strict=True)
        ]
        model = paths.evaluation(condition.lang) / self._model(condition.system, self.seeds[0])
        place = output_folder(model, condition.split, condition.policy, condition.regions)
        references = self._selected(condition.lang, condition.split)
        write_output(place, Output(condition, self.seeds[0], lines, delays), sources, references)

    def example(self, split, row):
        """The second word names the first box, and only supervised systems attend to it."""
        words, boxed = range(len(self._selected("en", split)[row].split())), split in WITH_BOXES
        attention = {}
        for name, (features, *_) in self.systems.items():
            if features != "none":
                weights = [[0.9, 0.1] if "sup" in name and w == 1 else [0.3, 0.7] for w in words]
                kinds = ["detected", "gold"] if boxed else ["detected"]
                attention[self._model(name, self.seeds[0])] = dict.fromkeys(kinds, weights)
        regions = {"boxes": BOXES, "labels": LABELS}
        return {
            "row": row,
            "image": f"{split}{self.used(split)[row]}",
            "boxes": BOXES if boxed else [],
            "links": [[0] if word == 1 else [] for word in words] if boxed else [],
            "detected": {features: regions for features, *_ in self.systems.values()},
            "attention": attention,
        }
