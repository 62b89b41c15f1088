"""The part of an evaluation that needs a network, done ahead of it into the work cache."""

from functools import cache

from simmt.pipeline.common.console import progress
from simmt.pipeline.evaluation.params import EvaluateParams, ListedModel
from simmt.pipeline.evaluation.translating import ModelUnderTest, SplitInput, split_inputs


def decode_models(params: EvaluateParams, lang: str, models: list[ListedModel]) -> None:
    @cache
    def inputs(features: str | None) -> list[SplitInput]:
        return [
            given
            for split in params.splits_in(lang)
            for given in split_inputs(params.corpus.source, split, features, bool(params.align))
        ]

    for listed in progress(models, f"decoding {lang}", unit="model"):
        model = ModelUnderTest(listed, lang, params.evaluate)
        for given in filter(None, map(model.as_it_reads, inputs(listed.features))):
            model.measures(given)
            if model.attends:
                model.attention(given)
            for policy in model.policies:
                model.translate(given, policy)
                if given.split in params.probes.contrastive:
                    model.contrast(given, policy)
