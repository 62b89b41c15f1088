"""The blocks of `params.yaml` that describe the data, and the splits and feature sets in them."""

import glob
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from simmt.common.errors import InputError
from simmt.common.plugins import load_plugin
from simmt.features.hub import is_hub_name
from simmt.features.settings import ExtractorSettings
from simmt.model.policies import policy_named
from simmt.pipeline.plan import paths
from simmt.pipeline.plan.parsing import Misspelt, Name, Params

TRAIN, VAL = "train", "val"  # the splits that every corpus has
NONE = "none"  # in the scores, the feature set and the regions of a system that sees no image
IMAGE_COLUMN = "image"
DESCRIBED = "descriptions-"  # begins the name of a split whose pictures are to be described
TASK_2 = "task2/"  # begins its stems, as Multi30k keeps those files apart
POLICY_FORMS = (
    *("full", "wait-{}", "wait-learnt-{}", "wait-if-worse-{}", "wait-if-diff-{}"),
    *("wait-if-unsure-{}-{}", "wait-{}-to-{}-{}"),
)
DEMO_LANGS = ("de", "fr", "cs", "en")  # in which the scenes are captioned


def is_train(split: str) -> bool:
    return split.removeprefix(DESCRIBED) == TRAIN


def is_val(split: str) -> bool:
    return split.removeprefix(DESCRIBED) == VAL


def is_outside(stem: str) -> bool:
    """Whether it is a path in the workspace, and not in the corpus."""
    return paths.lies_in(stem, paths.RESOURCES)


def _has_train_and_val(splits: dict[str, str]) -> dict[str, str]:
    if not {TRAIN, VAL} <= splits.keys():
        raise ValueError(f"name the files of both {TRAIN} and {VAL}.")
    return splits


def _check_policy(name: str) -> str:
    try:
        policy_named(name)
    except InputError as error:
        numbers = re.findall("[1-9][0-9]{0,8}", name)
        forms = (form for form in POLICY_FORMS if form.count("{}") == len(numbers))
        raise Misspelt(str(error), (form.format(*numbers) for form in forms)) from None
    return name


PolicyName = Annotated[str, AfterValidator(_check_policy)]
Names = Annotated[
    list[Name], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]
# Our name for each split, and the stem of its files.
Stems = Annotated[dict[Name, str], AfterValidator(_has_train_and_val)]
ReferenceCount = Annotated[int, Field(ge=1, le=100)]


class Inputs(Params):
    """Where the inputs are linked. See docs/inputs.md."""

    multi30k: Path = Path("data/multi30k")  # the corpus
    entities: Path = Path("data/entities")  # Flickr30k Entities
    images: Path = Path("data/images")  # the photographs


class Table(Params):
    """How to read splits that are tables. See docs/inputs.md#tables."""

    format: Literal["jsonl", "tsv", "csv"]  # the kind of file
    columns: dict[Name, str]  # the column of each language, and of `image`
    suffix: str | None = None  # the files' ending, if it is not the format's name
    # Replaces the tab or comma.
    separator: Annotated[str, Field(pattern=r'^[^"\r\n]$')] | None = None
    header: list[str] | None = None  # the names of all columns, for files that lack them
    quoted: bool | None = None  # whether quotation marks enclose cells

    @property
    def ending(self) -> str:
        return f".{(self.suffix or self.format).removeprefix('.')}"

    @property
    def cell_separator(self) -> str:
        return self.separator or ("\t" if self.format == "tsv" else ",")

    @property
    def has_quoted_cells(self) -> bool | None:
        """None if unknown. Sentences between commas or semicolons cannot do without quoting."""
        if self.format == "jsonl":
            return False
        return True if self.quoted is None and self.cell_separator in ",;" else self.quoted


class Descriptions(Params):
    """Independent descriptions of each image. See docs/systems.md#describing-pictures."""

    splits: Stems  # the stems of the files `STEM.1.LANG`, `STEM.2.LANG` and so on
    count: ReferenceCount = 5  # how many each image has


class Corpus(Params):
    """The parallel text. See docs/inputs.md#your-own-corpus."""

    source: Name = "en"  # the source language
    # Whether the text is tokens already. If only some is, list its languages, or its files as
    # `STEM.LANG`.
    tokenised: bool | list[str] = False
    table: Table | None = None
    # Each split's name and the stem of its files, as in `test2018: test_2018_flickr`. `train` and
    # `val` are required. A stem may be the path of one of CoMMuTE's folders in the corpus. Files
    # from outside the corpus go into `data/resources`, with a stem such as `data/resources/own`.
    splits: Stems
    extra: dict[Name, str] = {}  # the same for text that is only trained on
    references: dict[Name, ReferenceCount] = {}  # their number, for each split that has several
    descriptions: Descriptions | None = None

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        if both := sorted(self.extra.keys() & self.splits.keys()):
            raise ValueError(f"{both[0]} is in both splits and extra. Rename one.")
        if unknown := sorted(self.references.keys() - (self.splits.keys() - {TRAIN})):
            raise ValueError(f"references names {unknown[0]}, which is no scored split. Remove it.")
        taken = [name for name in self.splits | self.extra if name.startswith(DESCRIBED)]
        if self.descriptions and taken:
            raise ValueError(f"the name {taken[0]} is kept for descriptions. Rename that split.")
        return self

    def is_tokenised(self, stem: str, lang: str) -> bool:
        """`stem` is that of a split's first reference, which stands for all of them."""
        if isinstance(self.tokenised, bool):
            return self.tokenised
        return lang in self.tokenised or f"{stem.removeprefix(TASK_2)}.{lang}" in self.tokenised

    def outside_files(self, root: Path) -> list[Path]:
        """The files of those splits and extra texts that lie in data/resources."""
        stems = filter(is_outside, [*self.splits.values(), *self.extra.values()])
        patterns = (glob.escape(stem) + ending for stem in stems for ending in (".*", "/*"))
        return sorted({file for each in patterns for file in root.glob(each) if file.is_file()})


class AddedText(Params):
    """Training texts that a stage makes. See docs/training.md#added-text."""

    # Sentences about the training images.
    text: Literal["train", "captions", "descriptions"] | None = None
    files: str | None = None  # in place of `text`, the stem of files in the corpus
    select: PositiveInt | None = None  # keep this many, those most like the training set
    teacher: Names = []  # the teacher that translates them; several make an ensemble
    policy: PolicyName = "full"  # the teacher's policy
    beam: PositiveInt = 1  # the teacher's beam

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if (self.text is None) == (self.files is None):
            raise ValueError("give either text or files, to say where its sentences come from.")
        if not self.teacher and (unused := sorted(self.model_fields_set & {"policy", "beam"})):
            raise ValueError(f"{unused[0]} is for a teacher. Name one, or remove it.")
        if self.beam > 1 and self.policy != "full":
            raise ValueError("beam search needs the whole sentence. Remove beam or policy.")
        return self

    @property
    def is_parallel(self) -> bool:
        return bool(self.teacher or self.files)


class Images(Params):
    """Which sentences and pictures are used. See docs/inputs.md#missing-images."""

    # What to do about absent images.
    missing: Literal["error", "drop", "mask", "mask-train"] = "error"
    limit: PositiveInt | None = None  # cut each split to this many sentences, for a trial

    def drops_in(self, split: str) -> bool:
        """Whether sentences without an image are left out."""
        return self.missing == "drop" or (self.missing == "mask-train" and not is_train(split))


MaskName = Literal["colours", "people", "entities-1", "entities-2", "entities-3", "entities-4"]


class Probes(Params):
    """Tests of whether the picture is used. See docs/evaluation.md#probes."""

    masks: list[MaskName] = []  # the masks to prepare
    contrastive: list[Name] = []  # the splits that consist of contrastive pairs


class VocabularyParams(Params):
    """The words or subwords that a model knows. See docs/training.md#subwords."""

    min_count: NonNegativeInt = 1  # rarer words of the training text become `<unk>`
    subwords: PositiveInt | None = None  # in place of `min_count`, about this many per language
    shared: bool = False  # use one vocabulary for all the languages
    # Teach the models to copy names, numbers and markup. See docs/training.md#learning-to-copy.
    placeholders: bool = False

    @model_validator(mode="after")
    def _has_one_limit(self) -> Self:
        if self.subwords and self.min_count > 1:
            raise ValueError(
                "subwords spell rare words too. Drop min_count, or set subwords: null."
            )
        return self


class Scenes(Params):
    """The drawn scenes and their captions."""

    train: PositiveInt = 800  # the number of training scenes
    val: PositiveInt = 60  # the same for `val`
    test: PositiveInt = 150  # the same for `test`
    seed: NonNegativeInt = 0  # the random seed for drawing them
    pairs: NonNegativeInt = 0  # contrastive pairs, whose English leaves out the subject's colour
    vague: Annotated[float, Field(ge=0, le=1)] = 0  # the share of other captions that do so too
    descriptions: Annotated[int, Field(ge=0, le=100)] = 0  # how many to write of each scene


class Detector(Params):
    """The detector's training."""

    steps: PositiveInt = 250  # the number of steps
    batch_size: PositiveInt = 8  # the scenes in a batch
    lr: PositiveFloat = 0.01  # the learning rate


class Demo(Params):
    """The demo's data."""

    draw: list[Literal["scenes"]] = []  # switches on the stage that draws the scenes
    train: list[Literal["detector"]] = []  # switches on the stage that trains a detector on them
    scenes: Scenes = Scenes()
    detector: Detector = Detector()


class FeatureSet(ExtractorSettings):
    """Each entry is a *feature set*: one way to turn a picture into regions, with a vector for
    each. Its name may not be `none`, which marks text-only systems in the scores. A key for some
    detectors is refused for the others, though a store or model that has recorded one stays usable.
    `simmt extract` takes all but `options`, `file` and `store`. See docs/features.md.
    """

    dtype: Literal["float16", "float32"] = "float16"  # the type to store the features in
    # For the detector `descriptions`: JSON, JSON lines or a table, from each image to its text.
    file: Path | None = None
    store: Path | None = None  # a file of imported features, in place of all the other keys

    @field_validator("weights")
    @classmethod
    def _is_tracked(cls, weights: str | None) -> str | None:
        if weights and not is_hub_name(weights) and not paths.lies_in(weights, paths.WEIGHTS):
            raise ValueError(
                f"DVC would not see a change to {weights}. Link it into {paths.WEIGHTS}/ and "
                "give that path."
            )
        return weights

    @model_validator(mode="after")
    def _is_imported_or_extracted(self) -> Self:
        if self.store is None:
            if self.reads_text and not self.file:
                raise ValueError("the detector descriptions needs a text for each image. Add file.")
            if self.file and not self.reads_text:
                raise ValueError("file is for the detector descriptions. Choose it, or drop file.")
            return self
        if self.store.parent != paths.IMPORTED or self.store.suffix != ".h5":
            raise ValueError(
                f"DVC would not see a change to {self.store}. Link the output of `simmt import` "
                f"to {paths.IMPORTED}/NAME.h5 and give that path."
            )
        if others := sorted(self.model_fields_set - {"store"}):
            raise ValueError(f"a store is used as it is. Remove {', '.join(others)}, or store.")
        return self

    @property
    def needs_photographs(self) -> bool:
        return not (self.store or self.file)

    def extractor_settings(self) -> ExtractorSettings:
        return ExtractorSettings(**self.model_dump(exclude={"dtype", "file", "store"}))


@dataclass(frozen=True)
class Split:
    """A set of sentences, and the files that the stages make of it."""

    name: str
    stem: str  # of its files in the corpus
    source_lang: str | None  # None where there is only a picture to describe
    root: Path
    reference_count: int = 1

    @property
    def stems(self) -> list[str]:
        """Of each reference's files."""
        base = self.stem if self.source_lang else self.stem.removesuffix(".1")
        return [self.stem, *(f"{base}.{n}" for n in range(2, self.reference_count + 1))]

    def text(self, lang: str) -> Path:
        return self.root / paths.text(lang, self.name)

    def references(self, lang: str) -> list[Path]:
        further = (f"{self.name}.{number}" for number in range(2, self.reference_count + 1))
        return [self.root / paths.text(lang, name) for name in (self.name, *further)]

    @property
    def selection(self) -> Path:
        return self.root / paths.sentences(self.name)

    @property
    def alignments(self) -> Path:
        return self.root / paths.alignments(self.name)


@dataclass(frozen=True)
class PlannedFeatures:
    name: str
    settings: FeatureSet
    root: Path
    may_lack_images: bool = False  # which another set has, as where only some have photographs

    def store(self, regions: Literal["detected", "gold"]) -> Path:
        return self.root / paths.store(self.name, regions)

    @property
    def describes_boxes(self) -> bool:
        """Imported features come without their detector, and words or one vector have no places."""
        if not self.settings.is_plugin:
            return self.settings.has_boxes and not self.settings.store
        from simmt.features.extending import Extractor

        return load_plugin(self.settings.detector, Extractor, self.root).pool is not Extractor.pool
