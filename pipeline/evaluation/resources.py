"""Optional files under `data/resources`: Meteor's paraphrases, WordNet and word vectors."""

from pathlib import Path

from simmt.pipeline.evaluation import labels
from simmt.pipeline.metrics.quality import QUALITY_METRICS, Metric, meteor_supports, open_metric
from simmt.pipeline.metrics.raw import CasedBleu, RawMeteor
from simmt.pipeline.plan import paths

VECTORS = paths.RESOURCES / "glove.txt"
NLTK_DATA = paths.RESOURCES / "nltk_data"
NEEDS_WORDNET = "Needs WordNet: run `simmt fetch wordnet`."
NEEDS_VECTORS = f"Needs word vectors: link a GloVe-format text file to {VECTORS}."
NEEDS_LABELS = (
    "Needs the detector's labels: run `simmt fetch labels` for BUTD's, or give `simmt import` "
    "its --labels."
)

Pair = tuple[str, str]


def paraphrase_table(workspace: Path, lang: str) -> Path | None:
    # Meteor's own name for Czech is cz.
    names = (lang, "cz") if lang == "cs" else (lang,)
    tables = (workspace / paths.RESOURCES / f"paraphrase-{name}.gz" for name in names)
    return next((table for table in tables if table.exists()), None)


def open_metrics(lang: str, paraphrases: Path | None) -> list[Metric]:
    """Meteor is left out for a language that it does not cover."""
    names = [name for name in QUALITY_METRICS if name != "meteor" or meteor_supports(lang)]
    return [open_metric(name, lang, paraphrases) for name in names]


def open_ranking_metric(workspace: Path, lang: str) -> Metric:
    name = "meteor" if meteor_supports(lang) else "bleu"
    return open_metric(name, lang, paraphrase_table(workspace, lang))


def open_raw_metrics(lang: str, paraphrases: Path | None) -> list[Metric]:
    """The same metrics under the same names, for text that is not tokenised."""
    bleu = CasedBleu(lang)
    bleu.name = "bleu"
    meteor = [RawMeteor(lang, paraphrases)] if meteor_supports(lang) else []
    return [bleu, *meteor, open_metric("ter", lang), open_metric("chrf", lang)]


class LabelComparison:
    """Scores labels against nouns with what is installed, and remembers what is not."""

    def __init__(self, workspace: Path) -> None:
        self.vectors, self.nltk_data = workspace / VECTORS, workspace / NLTK_DATA
        self.lacking: dict[str, str] = {}  # metric -> what to supply

    def lack_labels(self) -> None:
        self.lacking = dict.fromkeys(("label_match", "label_cosine"), NEEDS_LABELS)

    def __call__(self, pairs: set[Pair]) -> dict[str, dict[Pair, float]]:
        import nltk.data

        if (folder := str(self.nltk_data.resolve())) not in nltk.data.path:
            nltk.data.path.insert(0, folder)
        lemmatise = labels.open_lemmatiser()
        if lemmatise is None:
            also = "" if self.vectors.exists() else f" {NEEDS_VECTORS}"
            self.lacking = {"label_match": NEEDS_WORDNET, "label_cosine": NEEDS_WORDNET + also}
            return {}
        matches = {pair: labels.exact_match([pair], lemmatise) for pair in pairs}
        if not self.vectors.exists():
            self.lacking["label_cosine"] = NEEDS_VECTORS
            return {"label_match": matches}
        vectors = labels.read_vectors(self.vectors, labels.words_needed(pairs, lemmatise))
        cosines = {pair: labels.mean_cosine([pair], lemmatise, vectors) for pair in pairs}
        if all(cosine is None for cosine in cosines.values()):
            self.lacking["label_cosine"] = f"{VECTORS} has none of the words. Link English vectors."
            return {"label_match": matches}
        filled = {pair: matches[pair] / 100 if c is None else c for pair, c in cosines.items()}
        return {"label_match": matches, "label_cosine": filled}
