"""The command that scores finished models on any test set."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simmt.pipeline.cli.assess import aligned
from simmt.pipeline.cli.text import Tokenised, print_lines
from simmt.pipeline.cli.translation import (
    Descriptions,
    ImageFolder,
    ImageList,
    Store,
    TrustCode,
    Weights,
)


def evaluate(
    models: Annotated[
        list[str],
        Argument(metavar="MODEL...", help="Models' folders. Each is tested against the first."),
    ],
    source: Annotated[Path, Option(help="The raw sentences to translate, one a line.")],
    ref: Annotated[list[Path], Option(help="Their raw reference. Repeat it to give several.")],
    policy: Annotated[
        list[str] | None,
        Option(metavar="NAME...", help="The policies, such as wait-3. Default: full."),
    ] = None,
    images: ImageList = None,
    image_folder: ImageFolder = None,
    descriptions: Descriptions = None,
    features: Store = None,
    as_json: Annotated[
        bool, Option("--json", help="Print JSON, keyed by each MODEL and then each policy.")
    ] = False,
    beam: Annotated[int, Option(min=1, help="The size of the beam under full.")] = 1,
    paraphrases: Annotated[Path | None, Option(help="Meteor's paraphrase table.")] = None,
    weights: Weights = None,
    tokenised: Tokenised = False,
    trust_code: TrustCode = False,
) -> None:
    """Score finished models on a test set, as the pipeline does.

    It prints quality, latency, 95 % intervals and paired tests. Signatures go to stderr.

    \b
    Example:
      simmt evaluate nmt --source test.en --ref test.de --policy wait-1 wait-3 full
      simmt evaluate nmt mmt --source test.en --ref test.de --policy wait-1 \\
        --images test.txt --image-folder photos --json
    """
    import json

    from simmt.common.console import notice
    from simmt.common.errors import InputError
    from simmt.features.settings import reads_text
    from simmt.model import Translator
    from simmt.model.policies import policy_named
    from simmt.pipeline.cli.pictures import listed_pictures, what_to_give
    from simmt.pipeline.corpus.description_files import refuse_copies
    from simmt.pipeline.evaluation import finished_models
    from simmt.pipeline.runtime.machine import Machine

    # An option takes one word, so the further names after --policy arrive among the models.
    further = [name for name in models if policy and _is_policy(name)]
    policies = [*dict.fromkeys([*(policy or ["full"]), *further])]
    for name in policies:
        policy_named(name)
    if not (folders := [name for name in models if name not in further]):
        raise InputError("There is no model to evaluate. Name a model's folder.")
    if beam > 1 and "full" not in policies:
        raise InputError(
            "Beam search needs the whole sentence. Remove --beam, or add --policy full."
        )
    device = Machine.from_environment(os.environ).device
    pictures = listed_pictures(images, image_folder, features, descriptions, weights, device)

    translators = {
        name: Translator.load(name, device, trust_code=trust_code, check_tokens=False)
        for name in folders
    }
    langs = finished_models.languages_of(translators)
    pairs = finished_models.possible_pairs(translators, policies)
    text = finished_models.ParallelText.read(source, ref, langs, tokenised)
    regions, sources = {}, [" ".join(words) for words in text.sources]
    for name, translator in translators.items():
        if provenance := translator.features:
            if not pictures:
                raise InputError(f"{name} {what_to_give(provenance)}")
            if len(pictures.images) != len(text.sources):
                raise InputError(
                    f"{source} has {len(text.sources):,} lines but {images} has "
                    f"{len(pictures.images):,}. They must match line by line."
                )
            if reads_text(provenance):
                notice(f"{name} is unconstrained: it reads a machine's description of the picture.")
                sides = zip([source, *ref], [sources, *text.reference.texts], strict=True)
                for path, lines in sides if descriptions else ():
                    refuse_copies(pictures.descriptions, descriptions, pictures.images, lines, path)
            regions[name] = pictures.regions_for(Path(name), provenance)

    figures, signatures = finished_models.score_models(
        translators, pairs, text, regions, beam, paraphrases
    )
    for metric, signature in signatures.items():
        notice(f"{metric}: {signature}")
    rows = {(name, each): figures[name][each] for name, each in pairs}
    print_lines([json.dumps(figures, indent=2)] if as_json else _tables(rows, folders[0]))


def _is_policy(name: str) -> bool:
    return (name == "full" or name.startswith("wait-")) and not Path(name).exists()


def _tables(rows: Mapping[tuple[str, str], Mapping[str, float]], baseline: str) -> list[str]:
    from simmt.pipeline.metrics import METRICS, Family, names_of

    def table(title: str, families: list[Family], form: str, *endings: str) -> list[str]:
        """A cell is `form`, filled with a metric's figures that have these `endings`."""
        cells = {
            (pair, metric): form.format(*(own[metric + ending] for ending in endings))
            for pair, own in rows.items()
            for metric in names_of(*families)
            if metric + endings[0] in own
        }
        metrics = dict.fromkeys(metric for _, metric in cells)
        head = ["model", "policy", *(METRICS[metric].heading for metric in metrics)]
        pairs = dict.fromkeys(pair for pair, _ in cells)
        body = [[*pair, *(cells.get((pair, each), "-") for each in metrics)] for pair in pairs]
        return ["", title, *aligned([head, *body], left=(0, 1))] if cells else []

    quality = [Family.QUALITY]
    return [
        *table("Scores", [*quality, Family.CASED, Family.LATENCY], "{:.2f}", "")[1:],
        *table("95 % intervals", quality, "{:.1f} to {:.1f}", "_low", "_high"),
        *table(f"p of a paired test against {baseline}", quality, "{:.4f}", "_p"),
    ]
