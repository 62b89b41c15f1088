"""Each language's words in the training sentences, or pieces that spell them."""

from simmt.common.atomic import atomic_folder
from simmt.common.console import notice
from simmt.pipeline.corpus.vocabularies import learn_vocabularies
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.stages.guard import run_stage


def main(plan: Plan, machine: Machine) -> None:
    with atomic_folder(paths.VOCABULARIES) as folder:
        for langs, vocabulary in learn_vocabularies(plan):
            for lang in langs:
                vocabulary.save(paths.vocabulary(lang, folder))
            notice(f"{', '.join(langs)}: {len(vocabulary.lines()):,} {vocabulary.unit}")


if __name__ == "__main__":
    run_stage(main)
