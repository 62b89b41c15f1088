"""The paper's figures for the splits whose text is Multi30k's, and how our setup differs."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files
from typing import Any

from ruamel.yaml import YAML

from simmt.common.textfiles import read_lines
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.evaluation.about import AboutModel
from simmt.pipeline.plan import Split
from simmt.pipeline.plan.data import TRAIN
from simmt.pipeline.report.cells import number
from simmt.pipeline.report.results import Results
from simmt.pipeline.report.table import UNEQUAL, Block, Cell, Column, Row, Table
from simmt.pipeline.systems.outputs import SystemKey

TEST2016 = "test2016"
PARAPHRASE_EFFECTS = {
    "de": "German scores change little",
    "fr": "French scores are about 2.2 lower",
    "cs": "the effect on Czech is unknown",
}


@cache
def paper() -> dict[str, Any]:
    """Numbers stay text, as they were printed."""
    text = files("simmt.pipeline.report").joinpath("published.yaml").read_text("utf-8")
    return dict(YAML(typ="base", pure=True).load(text))


def digest(lines: Iterable[str]) -> str:
    text = "\n".join(" ".join(line.split()) for line in lines)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def figure(table: str, row: str, column: str) -> str:
    """Empty where the paper has none."""
    found = paper()["tables"][table]
    if row not in found["rows"] or column not in found["columns"]:
        return ""
    value = str(found["rows"][row][found["columns"].index(column)])
    return "" if value == "null" else value


class Published:
    def __init__(self, results: Results) -> None:
        self.source = results.params.corpus.source
        known = {
            (lang, code): split
            for split, codes in paper()["digests"].items()
            for lang, code in codes.items()
        }
        self.recognised: dict[tuple[str, str], str] = {}  # (lang, our split) -> the paper's split
        for lang in (self.source, *results.langs):
            for split in results.plan.splits.values():
                path = split.text(lang)
                if path.exists() and (name := known.get((lang, digest(read_lines(path))))):
                    self.recognised[lang, split.name] = name

    def split(self, lang: str, split: str) -> str:
        """The paper's name for a split, if both its sides are Multi30k's; otherwise empty."""
        name = self.recognised.get((lang, split), "")
        return name if self.source == "en" and self.recognised.get(("en", split)) == name else ""

    def meteor(self, table: str, row: str, lang: str, split: str) -> str:
        """From a table with a column for each language and split."""
        return figure(table, row, f"{lang} {self.split(lang, split)}")

    def on_test2016(self, table: str, row: str, lang: str, split: str, metric: str) -> str:
        """From a table with a column for each language and metric."""
        return figure(table, row, f"{lang} {metric}") if self.split(lang, split) == TEST2016 else ""


def caveats(results: Results, published: Published) -> list[str]:
    """Why our scores may not compare with the paper's. Empty unless some split is Multi30k's."""
    langs = [
        lang
        for lang in results.langs
        if any(published.split(lang, split) for split in results.params.corpus.splits)
    ]
    if not langs:
        return []
    notes = []
    if effects := [PARAPHRASE_EFFECTS[lang] for lang in langs if results.lacks_paraphrases(lang)]:
        notes.append(f"Our Meteor had no paraphrase table: {'; '.join(effects)}.")
    if other := [results.pair(lang) for lang in langs if published.split(lang, TRAIN) != TRAIN]:
        notes.append(f"The training text of {', '.join(other)} is not Multi30k's.")
    notes += _sentences(results)
    labels = defaultdict(list)
    for system, model in results.models.items():
        if not system.sees_images or system.name in paper()["setup"]["beta"]:
            for difference in _differences(system, model):
                labels[difference].append(results.label(system).replace(UNEQUAL, ""))
    notes += [f"{difference} ({', '.join(names)})." for difference, names in labels.items()]
    seeds, theirs = len(results.params.seeds), int(paper()["setup"]["seeds"])
    if seeds != theirs:
        notes.append(f"The paper averages {theirs} seeds; this workspace has {seeds}.")
    if results.named("mmt-sup", "mmt-sup-ft"):
        notes.append(
            "The paper's supervised systems probably translated test2016 from the gold boxes. "
            "Our headline scores use detected regions, so compare those figures with the oracle."
        )
    return notes


def _sentences(results: Results) -> Iterator[str]:
    subsets, masked = [], []
    for name, split in results.plan.splits.items():
        total = len(read_lines(split.text(results.params.corpus.source)))
        selection = Selection.load(split)
        if len(selection.lines) < total:
            subsets.append(f"{len(selection.lines):,} of {total:,} in {name}")
        if selection.has_images and (missing := selection.images.count(None)):
            masked.append(f"{missing:,} in {name}")
    if subsets:
        yield f"Only some of the sentences were used: {'; '.join(subsets)}."
    if masked and results.image_systems:
        yield f"Some sentences had no image: {'; '.join(masked)}."


def _differences(system: SystemKey, model: AboutModel) -> Iterator[str]:
    setup, shape, training = paper()["setup"], model.network["shape"], model.training
    if hub := model.network.get("hub"):
        yield f"The network began as the pretrained translator {hub['name']}"
    elif any(str(shape[key]) != size for key, size in setup["shape"].items()):
        yield (
            f"The network is not Transformer-base: {shape['encoder_layers']} + "
            f"{shape['decoder_layers']} layers of width {shape['width']}, with "
            f"{shape['heads']} heads and {shape['feed_forward']} feed-forward units"
        )
    limits = training["params"]
    short = [key for key in ("epochs", "patience") if limits[key] < int(setup[key])]
    short += [key for key in ("steps", "minutes") if limits[key]]
    if short:
        before = model.steps - training.get("planned_steps", 0)
        after = f", after {before:,} steps of its start" if before else ""
        yield f"Training was shortened by {', '.join(f'{k} = {limits[k]:g}' for k in short)}{after}"
    if (system.sees_images or system.name == "nmt") and training["regime"] != "prefix":
        yield f"The regime was {training['regime']}, not prefix training"
    if not system.sees_images:
        return
    if training["beta"] != float(setup["beta"][system.name]):
        yield f"beta was {training['beta']:g}, not {setup['beta'][system.name]}"
    settings = model.extractor_settings
    weights = str(settings.get("weights") or setup["weights"][0])
    if settings.get("detector") == "imported":
        if weights != "published-butd":  # the authors' own
            yield f"The regions were imported ({weights}), and may not be the paper's 36 of BUTD"
    elif any(
        str(settings.get(key)) != value for key, value in setup["detector"].items()
    ) or not any(name in weights for name in setup["weights"]):
        found = ", ".join(str(settings[k]) for k in ("detector", "weights") if settings.get(k))
        # The others give what they find, whatever `regions` says.
        is_counted = settings.get("detector") in ("butd", "detr", "noise")
        count = settings.get("regions", "those") if is_counted else "those"
        yield (
            "The regions are not the 36 of BUTD with its Visual Genome weights, but "
            f"{count} from {found or 'elsewhere'}"
        )


def corpus_table(results: Results, published: Published) -> Table:
    """The paper's Table 1."""
    source = results.params.corpus.source
    langs = [source, *results.langs]
    rows = []
    for split in results.plan.splits.values():
        cells = [cell for lang in langs for cell in _sizes(published, lang, split)]
        selection = Selection.load(split)
        theirs = figure("corpus", published.split(source, split.name), "sentences")
        cells += [
            Cell(f"{len(read_lines(split.text(source))):,}", published=theirs),
            Cell(f"{len(selection.lines):,}"),
            Cell(f"{sum(map(bool, selection.images)):,}"),
        ]
        rows.append(Row(split.name, cells))
    columns = [Column(lang, heading) for lang in langs for heading in ("Words", "Length")]
    columns += [Column("Sentences", heading) for heading in ("All", "Used", "With image")]
    caption = "Tokens in each whole split, and their mean number in a sentence."
    return Table("table-1", "Table 1: The data", caption, columns, [Block("", rows)], stub="Split")


def _sizes(published: Published, lang: str, split: Split) -> list[Cell]:
    path = split.text(lang)
    if not path.exists() or not (lines := read_lines(path)):
        return [Cell(), Cell()]
    words, name = sum(len(line.split()) for line in lines), published.split(lang, split.name)
    return [
        Cell(f"{words:,}", published=figure("corpus", name, f"{lang} words")),
        Cell(number(words / len(lines)), published=figure("corpus", name, f"{lang} length")),
    ]
