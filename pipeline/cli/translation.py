"""Commands that make and score translations."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simmt.pipeline.cli.text import input_batches, print_lines


def translate(
    model: Annotated[Path, Argument(help="A model's folder.")],
    wait_k: Annotated[
        int | None, Option(min=1, help="Words to read before writing. Default: the whole sentence.")
    ] = None,
    image: Annotated[Path | None, Option(help="The picture that all the lines describe.")] = None,
    tokens: Annotated[bool, Option("--tokens", help="Print Moses tokens.")] = False,
    weights: Annotated[str | None, Option(help="The detector's weights, if they moved.")] = None,
) -> None:
    """Translate raw lines from stdin.

    \b
    Example:
      echo "A red star lies above a blue heart." |
        simmt translate results/models/de/nmt-1 --wait-k 2
    """
    from simmt.common.errors import InputError
    from simmt.model import Translator
    from simmt.pipeline.common import machine
    from simmt.pipeline.common.console import notice
    from simmt.pipeline.corpus import moses

    translator = Translator.load(model, machine.device())
    features = None
    if translator.features and image:
        from simmt.pipeline.extraction.for_model import features_for_model

        features = features_for_model(image, model, translator.features, weights)
    elif translator.features:
        raise InputError(f"{model} translates with a picture. Give one with --image.")
    elif image:
        notice(f"{model} is text-only, so it ignores {image}.")

    for lines in input_batches():
        sentences = [moses.tokenize(line, translator.source_lang) for line in lines]
        made = translator.translate(sentences, wait_k, [features] * len(sentences))
        lang = translator.target_lang
        print_lines([each.text if tokens else moses.readable(each.words, lang) for each in made])


def score(
    hypotheses: Annotated[list[str], Argument(metavar="HYP...", help="Tokenised translations.")],
    lang: Annotated[str, Option(help="Their language. Meteor covers de, fr and cs.")],
    ref: Annotated[Path, Option(help="The tokenised reference.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON, keyed by each HYP.")] = False,
    paraphrases: Annotated[Path | None, Option(help="Meteor's paraphrase table.")] = None,
) -> None:
    """Score with BLEU, Meteor 1.5, TER and chrF. Signatures go to stderr.

    \b
    Example:
      simmt score --lang de --ref reference.de ours.de theirs.de
    """
    import json

    from simmt.common.errors import InputError
    from simmt.pipeline.common.console import notice
    from simmt.pipeline.common.textfiles import read_lines, read_parallel_lines
    from simmt.pipeline.corpus.moses import check_lang
    from simmt.pipeline.evaluation.resources import open_metrics
    from simmt.pipeline.evaluation.tokenised import check_tokenised, looks_raw

    check_lang(lang)
    references = read_lines(ref)
    while references and not references[-1].strip():
        references.pop()
    if not references:
        raise InputError(f"{ref} has no sentences. Give the reference translation.")
    if looks_raw(references):
        notice(f"{ref} looks like raw text. Published scores are on `simmt tokenize` output.")
    metrics, scores = open_metrics(lang, paraphrases), {}
    for name in hypotheses:
        lines = read_parallel_lines(Path(name), len(references), ref)
        check_tokenised(lines, references, Path(name), lang)
        scores[name] = {metric.name: metric.score(lines, references) for metric in metrics}

    for metric in metrics:
        notice(f"{metric.name}: {metric.signature}")
    if as_json:
        print(json.dumps(scores, indent=2))
        return
    print(*(f"{metric.name:>7}" for metric in metrics), " file")
    for name, values in scores.items():
        print(*(f"{value:7.2f}" for value in values.values()), "", name)
