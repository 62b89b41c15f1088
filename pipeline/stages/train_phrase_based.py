"""Train a phrase-based system, and tune its weights on val."""

import shutil
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from simmt.common.atomic import atomic_file, atomic_folder
from simmt.common.errors import InputError
from simmt.pipeline.corpus.selection import selected_references, selected_sources
from simmt.pipeline.metrics import open_metric
from simmt.pipeline.plan import TRAIN, VAL, Plan, paths
from simmt.pipeline.runtime.cache import content_key
from simmt.pipeline.runtime.code import code_keys
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.stages.guard import run_stage
from simmt.pipeline.systems.phrase_based import train, tune


def _checked(archive: Path) -> Path:
    with archive.open("rb") as file:
        if not zipfile.is_zipfile(file):
            raise ValueError("It is cut short.")
    return archive


def main(plan: Plan, machine: Machine, name: str, lang: str) -> None:
    if (entry := plan.params.evaluate.phrase_based.get(name)) is None:
        raise InputError(f"evaluate.phrase_based has no {name}. Add it, or mend dvc.yaml.")
    source, splits = plan.params.corpus.source, plan.splits
    pairs = [selected_references(side, splits[TRAIN])[0] for side in (source, lang)]
    to_tune = [" ".join(words) for words in selected_sources(splits[VAL])]
    references = selected_references(lang, splits[VAL])

    def make(archive: Path, _: object) -> Path:
        with TemporaryDirectory() as scratch, atomic_file(archive) as partial:
            train(pairs[0], pairs[1], model := Path(scratch, "model"))
            if entry.tuning_rounds:
                # The last decoding only tries the last weights.
                bleu, rounds = open_metric("bleu", lang), entry.tuning_rounds + 1
                tune(model, to_tune, references, bleu, rounds=rounds)
            shutil.move(shutil.make_archive(str(model), "zip", model), partial)
        return archive

    inputs = pairs, to_tune, references, entry.model_dump()
    keys = [content_key(code, *inputs) for code in code_keys("phrases")]
    pieces = {key: f"training/{key}.zip" for key in keys}
    archive = machine.cache.obtain(f"the training of {lang}/{name}", pieces, _checked, make).value
    if not machine.cache.shard:
        with atomic_folder(paths.model(lang, name)) as folder:
            shutil.unpack_archive(archive, folder)


if __name__ == "__main__":
    run_stage(main)
