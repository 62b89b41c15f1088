"""Checking a whole `params.yaml` at once, before any stage does."""

from collections import Counter
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt

from simmt.common.errors import InputError
from simmt.pipeline.common.params import PARAMS_FILE, Name, check_blocks, parse
from simmt.pipeline.corpus.params import Corpus, Images, Inputs, VocabularyParams
from simmt.pipeline.demo.captions import LANGUAGES
from simmt.pipeline.demo.params import Demo
from simmt.pipeline.evaluation.params import Evaluate, EvaluateParams
from simmt.pipeline.evaluation.quality import meteor_supports
from simmt.pipeline.extraction.params import FeatureSet
from simmt.pipeline.training.params import System, SystemsParams


class AllParams(SystemsParams):
    langs: Annotated[list[Name], Field(min_length=1)]
    seeds: Annotated[list[NonNegativeInt], Field(min_length=1)]
    demo: Demo
    inputs: Inputs
    corpus: Corpus
    images: Images
    align: list[Literal["entities"]]
    vocabulary: VocabularyParams
    features: dict[Name, FeatureSet]
    evaluate: Evaluate


def validate(values: dict[str, Any]) -> AllParams:
    check_blocks(values)
    params = parse(AllParams, values)
    systems = _systems(params)
    models = parse(EvaluateParams, values).models()
    problems = [
        f"{key} lists {item} twice. Keep one."
        for key, items in (("langs", params.langs), ("seeds", params.seeds))
        for item, count in Counter(items).items()
        if count > 1
    ] or [
        f"two systems would both be saved as {name}. Rename one."
        for name, count in Counter(model.name for model in models).items()
        if count > 1
    ]
    if not models:
        problems.append("no system is listed. Add one to text_systems.")
    for parent in set(params.fine_tune.parents) - params.image_systems.keys():
        problems.append(f"fine_tune.parents names {parent}. Add it to image_systems, or remove it.")
    imported = [name for name, feature_set in params.features.items() if feature_set.store]
    for where, system in systems.items():
        if system.supervision.regions == "gold" and imported:
            problems.append(
                f"{where} trains on gold boxes, which the imported features.{imported[0]} cannot "
                "describe. Remove one of the two."
            )
        elif system.supervision.regions == "gold" and params.features and not params.align:
            problems.append(f"{where} trains on gold boxes. Set `align: [entities]`, or remove it.")
    for lang in params.langs:
        if params.demo.draw and lang not in LANGUAGES:
            problems.append(f"the demo has no {lang}. Choose langs from de, fr and cs.")
        elif not meteor_supports(lang) and any(
            s.train.stop_on == "meteor" for s in systems.values()
        ):
            problems.append(f"Meteor does not cover {lang}. Set train.stop_on to bleu or chrf.")
    if problems:
        raise InputError("\n".join(f"{PARAMS_FILE}: {problem}" for problem in problems))
    return params


def _systems(params: AllParams) -> dict[str, System]:
    """Every system by its key, each parsed as its stage will parse it."""
    systems = {}
    for name, entry in params.text_systems.items():
        params.shape(entry, where := f"text_systems.{name}")
        systems[where] = params.system(entry, where)
    for name, image_entry in params.image_systems.items():
        params.shape(image_entry, where := f"image_systems.{name}")
        params.fusion_of(image_entry, where)
        systems[where] = params.system(image_entry, where)
    for name, recipe in params.fine_tune.recipes.items() if params.fine_tune.parents else ():
        systems[f"fine_tune.recipes.{name}"] = params.system(recipe, f"fine_tune.recipes.{name}")
    return systems
