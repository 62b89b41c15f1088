"""Finding what added text and further systems lack, for `simmt check`."""

from collections.abc import Iterator
from importlib.util import find_spec

from simmt.pipeline.corpus.multi30k import Multi30k
from simmt.pipeline.plan import VAL, Plan, paths
from simmt.pipeline.systems.phrase_based.thot import NEEDS_THOT, has_thot
from simmt.pipeline.systems.reranker import list_file
from simmt.pipeline.systems.teaching import langs_read


def lacking_inputs(plan: Plan) -> Iterator[str]:
    params = plan.params
    if params.evaluate.phrase_based and not has_thot():
        yield NEEDS_THOT
    for name in plan.hub_translators():
        if (
            paths.lies_in(name, paths.RESOURCES)
            and not (plan.root / name / "config.json").is_file()
        ):
            yield f"{name} is not a model of transformers. Copy one there."
        is_marian = "opus-mt" in name or any((plan.root / name).glob("*.spm"))
        if is_marian and not find_spec("sentencepiece"):
            yield f"{name} needs the library sentencepiece. Install simmt's extra `marian`."
    for name, each in params.evaluate.rerankers.items():
        for lang in params.langs if each.files else ():
            if not (file := list_file(each.files or "", plan.splits[VAL], lang)).exists():
                yield f"evaluate.rerankers.{name} is tuned on {file}. Save val's lists there."
    entities = params.inputs.entities
    if params.added_text and not (
        params.demo.draw or plan.needs_entities or (plan.root / entities).exists()
    ):
        yield f"{entities} is missing, and the stage add_text watches it. Make an empty folder."


def lacking_text(plan: Plan, dataset: Multi30k) -> Iterator[str]:
    """A language may lack the files of an added text, but some language must have them."""
    for name, entry in plan.params.added_text.items():
        if stem := entry.files:
            needed = [
                [dataset.text_file(stem, side) for side in langs_read(plan, entry, lang)]
                for lang in plan.params.langs
            ]
            if not any(all(file.exists() for file in files) for files in needed):
                lacking = next(file for file in needed[0] if not file.exists())
                yield f"There is no {lacking}. Add it, or mend added_text.{name}.files."
