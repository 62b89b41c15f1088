"""Where stages put things, relative to the workspace. `dvc.yaml` names the same paths."""

import os
from pathlib import Path

DATA = Path("data")
WEIGHTS = Path("data/weights")
IMPORTED = Path("data/imported")
DESCRIPTIONS = Path("data/descriptions")
RESOURCES = Path("data/resources")
OUTSIDE_TRANSLATIONS = Path("data/translations")
OUTSIDE_SCORES = RESOURCES / "scores"
N_BEST = RESOURCES / "n-best"
JUDGEMENTS = Path("data/judgements")
OUTSIDE_MODELS = Path("data/pretrained")
INPUT_FOLDERS = (WEIGHTS, IMPORTED, OUTSIDE_MODELS, RESOURCES, OUTSIDE_TRANSLATIONS, JUDGEMENTS)
PLUGINS = Path("plugins")
CODE_NOTES = Path("data/code")
DEMO = Path("data/demo")
BUTD_LABELS = WEIGHTS / "objects_vocab.txt"
DEMO_DETECTOR = WEIGHTS / "demo.safetensors"

TEXT = Path("data/derived/text")
SENTENCES = Path("data/derived/sentences")
PICTURES = Path("data/derived/pictures")
VOCABULARIES = Path("data/derived/vocabularies")
ALIGNMENTS = Path("data/derived/alignments")
PLUGIN_USES = Path("data/derived/plugins")
MASKS = Path("data/derived/masks")
MASKS_MARK = MASKS / ".mark"  # so that the folder is there when no mask is
FEATURES = Path("data/derived/features")

DERIVED = Path("data/derived")
RESULTS = Path("results")
MODELS, PRETRAINED, TEACHERS = (RESULTS / name for name in ("models", "pretrained", "teachers"))
REMOVED = RESULTS / "removed"  # the outputs of stages that params.yaml no longer has
MARK = ".lang"  # in each language's folder of outputs
CURVE_FILE = "curve.csv"  # in a model's folder
HUB_NOTE = "hub.json"  # all that is in the folder of a teacher from the hub
COVERAGE = RESULTS / "coverage.json"
LIVE = RESULTS / "live"  # no stage's output: it is written while models train
LIVE_PLOTS, TENSORBOARD = LIVE / "plots", LIVE / "tensorboard"


def lies_in(path: str | Path, folder: Path) -> bool:
    return folder in Path(os.path.normpath(path)).parents


def text(lang: str, split: str, root: Path = TEXT) -> Path:
    return root / lang / f"{split}.txt"


def incorrect_text(correct: Path) -> Path:
    """Beside the references of a contrastive split that names its own wrong translations."""
    return correct.with_suffix(".incorrect.txt")


def raw_text(lang: str, split: str, root: Path = TEXT) -> Path:
    """A workspace of the first release has none, and no recaser."""
    return root / lang / "raw" / f"{split}.txt"


def recaser(lang: str, root: Path = TEXT) -> Path:
    return root / lang / "recaser.json"


def sentences(split: str, root: Path = SENTENCES) -> Path:
    return root / f"{split}.json"


def picture(image: str, root: Path = PICTURES) -> Path:
    return root / f"{image}.jpg"


def vocabulary(lang: str, root: Path = VOCABULARIES) -> Path:
    return root / f"{lang}.txt"


def alignments(split: str, root: Path = ALIGNMENTS) -> Path:
    return root / f"{split}.jsonl"


def masks(mask: str, split: str) -> Path:
    return MASKS / mask / f"{split}.json"


def store(features: str, regions: str) -> Path:
    return FEATURES / features / f"{regions}.h5"


def model_name(system: str, features: str | None, seed: int | str) -> str:
    return f"{system}-{features}-{seed}" if features else f"{system}-{seed}"


def added_text(lang: str, name: str) -> Path:
    return DERIVED / "added" / lang / name


def evaluation(lang: str) -> Path:
    return RESULTS / "evaluation" / lang
