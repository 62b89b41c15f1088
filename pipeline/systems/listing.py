"""Every decoder that a language's evaluation computes with."""

from collections.abc import Callable
from functools import partial

from simmt.pipeline.plan import Plan
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.systems.chain import ChainDecoder
from simmt.pipeline.systems.decoder import Decoder
from simmt.pipeline.systems.hub.decoder import HubDecoder
from simmt.pipeline.systems.network.decoder import ModelDecoder, Team
from simmt.pipeline.systems.phrase_based.decoder import PhraseBasedDecoder
from simmt.pipeline.systems.reranker import RerankingDecoder
from simmt.pipeline.systems.retrieval import CeilingDecoder, RetrievalDecoder
from simmt.pipeline.systems.yardsticks import Constant, Human, NearestImage

Opener = Callable[[Machine], Decoder]  # so that only one decoder's models are in memory at a time


def costly_decoders(plan: Plan, lang: str) -> list[Opener]:
    """Those that use the work cache, and so get jobs on a cluster."""
    params = plan.params.evaluate

    def of_team(kind: Callable[[str, Team], Decoder], name: str, seed: int) -> Opener:
        return lambda machine: kind(name, Team(plan, lang, seed, machine))

    hubs = (name for name, each in params.hub_systems.items() if lang in (each.langs or [lang]))
    return [
        *(partial(ModelDecoder, plan, planned) for planned in plan.decoders(lang)),
        *(partial(HubDecoder, plan, name, lang) for name in hubs),
        *(
            partial(PhraseBasedDecoder, plan, name, lang)
            for name in plan.params.evaluate.phrase_based
        ),
        *(
            of_team(kind, name, seed)
            for kind, names in (
                (ChainDecoder, params.chains),
                (RetrievalDecoder, params.retrieval),
                (CeilingDecoder, params.retrieval),
                (RerankingDecoder, params.rerankers),
            )
            for name in names
            for seed in plan.params.seeds
        ),
    ]


def yardsticks(plan: Plan, lang: str) -> list[Decoder]:
    wanted = plan.params.evaluate.yardsticks
    return [
        *([Constant(plan, lang)] if wanted.constant else []),
        *(NearestImage(plan, lang, features) for features in wanted.nearest_image),
        *([Human(plan, lang)] if wanted.human else []),
    ]
