"""Checking a whole `params.yaml` at once, before any stage does."""

from collections import Counter
from collections.abc import Iterator, Mapping
from operator import attrgetter
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt

from simmt.common.errors import InputError
from simmt.features.own import own_class
from simmt.model.config import Shape
from simmt.model.fusions import FUSIONS, Fusion, fusion_named
from simmt.model.step import Loss
from simmt.pipeline.common.params import PARAMS_FILE, Name, check_blocks, own_object, parse
from simmt.pipeline.corpus.params import Corpus, Images, Inputs, Probes, VocabularyParams
from simmt.pipeline.demo.captions import LANGUAGES
from simmt.pipeline.demo.params import Demo
from simmt.pipeline.evaluation.params import Evaluate, EvaluateParams
from simmt.pipeline.evaluation.quality import meteor_supports
from simmt.pipeline.extraction.params import FeatureSet
from simmt.pipeline.training.params import (
    FineTuning,
    ImageSystem,
    OnFeatures,
    Shaped,
    System,
    SystemsParams,
    TextSystem,
    Trained,
    check_reading,
)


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
    probes: Probes = Probes()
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
    problems += [*_extras(params, {model.system for model in models})]
    problems += [*_unknown_names(params), *_unfit_masks(params), *_unfit_image_systems(params)]
    for lang in params.langs:
        if params.demo.draw and lang not in LANGUAGES:
            problems.append(f"the demo has no {lang}. Choose langs from de, fr and cs.")
        elif not meteor_supports(lang) and any(
            s.train.stop_on == "meteor" for s in systems.values()
        ):
            problems.append(f"Meteor does not cover {lang}. Set train.stop_on to bleu or chrf.")
    if problems:
        raise InputError("\n".join(f"{PARAMS_FILE}: {each}" for each in dict.fromkeys(problems)))
    return params


def _entries(params: AllParams) -> dict[str, Trained]:
    recipes = params.fine_tune.recipes if params.fine_tune.parents else {}
    blocks: dict[str, Mapping[str, Trained]] = {
        "pretrained": params.pretrained,
        "text_systems": params.text_systems,
        "image_systems": params.image_systems,
        "fine_tune.recipes": recipes,
    }
    return {f"{key}.{name}": each for key in blocks for name, each in blocks[key].items()}


def _unknown_names(params: AllParams) -> Iterator[str]:
    named = [("probes.contrastive", s, "corpus.splits") for s in params.probes.contrastive]
    for where, entry in _entries(params).items():
        if isinstance(entry, TextSystem):
            named += [(f"{where}.start", entry.start or "", "pretrained")]
            named += [(f"{where}.mask", entry.mask or "", "probes.masks")]
        named += [(f"{where}.extra_text", name, "corpus.extra") for name in entry.extra_text]
        if isinstance(entry, OnFeatures):
            named += [(f"{where}.features", name, "features") for name in entry.features or ()]
    for key, name, block in named:
        if name and name not in attrgetter(block)(params):
            yield f"{key} names {name}. Add it to {block}, or remove it."


def _extras(params: AllParams, systems: set[str]) -> Iterator[str]:
    """Ensembles, and the user's own classes, which are loaded to check their params."""
    params.evaluate.every_policy()
    for name, each in params.features.items():
        if each.is_own:
            parse(own_class(each).options_type, each.options or {}, f"features.{name}.options")
    for name in params.evaluate.ensembles:
        if name not in systems:
            yield f"evaluate.ensembles names {name}, which is no system. Remove it."
        elif len(params.seeds) < 2:
            yield "evaluate.ensembles needs several seeds. Add one to seeds."


def _unfit_masks(params: AllParams) -> Iterator[str]:
    if params.probes.masks and not params.align:
        yield "probes.masks needs the phrases of Entities. Set `align: [entities]`."
    if params.probes.masks and params.corpus.source != "en":
        yield "probes.masks is for English sources. Empty it."


def _unfit_image_systems(params: AllParams) -> Iterator[str]:
    parents = [*filter(None, map(params.image_systems.get, params.fine_tune.parents))]
    for where, entry in _entries(params).items():
        if not isinstance(entry, ImageSystem | FineTuning):
            continue
        owners = [entry] if isinstance(entry, ImageSystem) else parents  # of its fusion
        for owner in owners:
            name, options = params.fusion_of(owner, where)
            fusion = fusion_named(name)
            if entry.beta and fusion.loss is Fusion.loss:
                yield f"{where} has a fusion with no loss for beta to weigh. Drop beta."
            is_unweighted = owner is entry and "beta" not in entry.model_fields_set
            if is_unweighted and fusion.loss is not Fusion.loss and not fusion.needs_image:
                yield f"{where} learns from the picture only through its loss. Give it a beta."
            sets = [name for name in params.features if entry.uses(name) and owner.uses(name)]
            is_supervised = bool(entry.beta) and fusion.attends
            yield from _lacking_boxes(
                params,
                where,
                sets,
                entry.regions == "gold",
                is_supervised,
                bool(options.get("geometry")),
            )


def _lacking_boxes(
    params: AllParams,
    where: str,
    sets: list[str],
    is_gold: bool,
    is_supervised: bool,
    sees_boxes: bool,
) -> Iterator[str]:
    trains = "trains on gold boxes" if is_gold else "is supervised by boxes"
    if sets and (is_gold or is_supervised) and not params.align:
        yield f"{where} {trains}. Set `align: [entities]`, or remove it."
    remedy = f"Remove one of the two, or list the other sets in {where}.features."
    for name in sets:
        each = params.features[name]
        if is_gold and each.has_boxes and not each.describes_boxes:
            yield f"{where} {trains}, which features.{name} cannot describe. {remedy}"
        elif (is_gold or is_supervised or sees_boxes) and not each.has_boxes:
            yield f"{where} needs boxes, and features.{name} is one vector an image. {remedy}"


def _systems(params: AllParams) -> dict[str, System]:
    """Every system by its key, each parsed as its stage will parse it."""
    systems = {}
    renamed = ["name" in each.fusion for each in params.image_systems.values()]
    if renamed and all(renamed):  # or a mistake in the shared block would go unseen
        params.fusion_of(ImageSystem(), "fusion")
    for where, entry in _entries(params).items():
        system = systems[where] = params.system(entry, where)
        if isinstance(entry, TextSystem) and entry.start:
            params.shape(entry, where, Shape())
        elif isinstance(entry, Shaped):
            shape = params.shape(entry, where)
            if shape.shared_embeddings and not params.vocabulary.shared:
                raise InputError(
                    f"{PARAMS_FILE}: {where} shares embeddings. Set vocabulary.shared."
                )
        for shape, inherited in _as_trained(params, entry, where):
            check_reading(shape, inherited, where)
            if isinstance(entry, ImageSystem):
                _check_heads(shape, *params.fusion_of(entry, where), where)
        if isinstance(entry, ImageSystem):
            params.fusion_of(entry, where)
        for name, loss in system.train.losses.items():
            own_object(loss, Loss, f"train.losses.{name}")
    return systems


def _check_heads(shape: Shape, fusion: str, options: dict[str, Any], where: str) -> None:
    if fusion in FUSIONS and shape.width % (heads := options.get("heads", 1)):
        raise InputError(
            f"{PARAMS_FILE}: {where} has width {shape.width}, which fusion.heads ({heads}) "
            "does not divide. Change one."
        )


def _as_trained(params: AllParams, entry: Trained, where: str) -> Iterator[tuple[Shape, System]]:
    """With what it inherits, once for each parent. A model from elsewhere is not known yet."""
    if isinstance(entry, FineTuning):
        block, names = "image_systems", params.fine_tune.parents
    elif isinstance(entry, TextSystem) and entry.start:
        block, names = "pretrained", [entry.start]
    else:
        if isinstance(entry, Shaped) and not getattr(entry, "folder", None):
            yield params.shape(entry, where), params.system(entry, where)
        return
    for name in names:
        if parent := getattr(params, block).get(name):
            for shape, system in _as_trained(params, parent, f"{block}.{name}"):
                yield shape, params.system(entry, where, vars(system))
