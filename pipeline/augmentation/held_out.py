"""What added text must not hold: anything of val or of a test set."""

from collections import defaultdict

from simmt.pipeline.augmentation.origins import captions_of, letters_of
from simmt.pipeline.corpus.dataset import open_corpus, raw_references
from simmt.pipeline.corpus.entities import Entities
from simmt.pipeline.plan import Plan
from simmt.pipeline.plan.data import is_train


class HeldOut:
    """Their images, their sentences, and all else that the inputs say about those images."""

    def __init__(self, plan: Plan, lang: str) -> None:
        dataset, source = open_corpus(plan), plan.params.corpus.source
        self.images: set[str] = set()
        self._sentences: dict[str, set[str]] = defaultdict(set)
        for split in (each for each in plan.all_splits.values() if not is_train(each.name)):
            self.images.update(filter(None, dataset.image_ids(split.stem)))
            for side in (each for each in (source, lang) if dataset.has_text(split.stem, each)):
                for lines in raw_references(dataset, split, side):
                    self._sentences[side].update(map(letters_of, lines))
        path = plan.root / plan.params.inputs.entities
        if path.is_file() or any(path.glob("[!.]*")):
            entities = Entities(path)
            for image in self.images:
                self._sentences[source].update(map(letters_of, captions_of(image, entities)))

    def has(self, sentence: str, lang: str) -> bool:
        return letters_of(sentence) in self._sentences[lang]
