"""Scores of cased, detokenised text against raw references, by sacreBLEU's defaults."""

from collections.abc import Sequence
from pathlib import Path

from simmt.common.moses import tokenize, without_region
from simmt.common.scripts import UNSPACED
from simmt.pipeline.metrics.quality.meteor import Meteor
from simmt.pipeline.metrics.quality.sacrebleu_metrics import Bleu, Chrf


class CasedBleu(Bleu):
    name = "bleu_cased"

    def __init__(self, lang: str) -> None:
        # sacreBLEU's choice for Japanese needs MeCab, and it has none for the rest of these.
        lang = without_region(lang)
        super().__init__("zh" if lang == "zh" else "char" if lang in UNSPACED else "13a")


class CasedChrf(Chrf):
    name = "chrf_cased"


class RawMeteor(Meteor):
    """sacreBLEU has no Meteor, so this is the usual one, after the paper's preprocessing."""

    def __init__(self, lang: str, paraphrases: Path | None) -> None:
        super().__init__(lang, paraphrases)
        self._text_lang = lang

    def _count_tokenised(self, *lines: str) -> Sequence[float]:
        return super()._count_tokenised(*(" ".join(tokenize(s, self._text_lang)) for s in lines))
