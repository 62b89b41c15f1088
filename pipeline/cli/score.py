"""The command that scores files of translations or descriptions."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def score(
    hypotheses: Annotated[
        list[str],
        Argument(
            metavar="HYP...",
            help="Translations: plain lines, SimulEval's log or fairseq's output.",
        ),
    ],
    lang: Annotated[
        str, Option(help="The language of the translations. Meteor covers de, fr and cs.")
    ],
    ref: Annotated[
        list[Path], Option(help="The reference. Repeat it for several. A blank line is none.")
    ],
    as_json: Annotated[bool, Option("--json", help="Print JSON, keyed by each HYP.")] = False,
    paraphrases: Annotated[Path | None, Option(help="Meteor's paraphrase table.")] = None,
    raw: Annotated[
        bool,
        Option("--raw", help="The files are cased and not tokenised. Use sacreBLEU's defaults."),
    ] = False,
    unchecked: Annotated[
        bool,
        Option("--unchecked", help="Score files that seem to be out of order or prepared wrongly."),
    ] = False,
) -> None:
    """Score with BLEU, Meteor 1.5, TER and chrF. Signatures go to stderr.

    The files are Moses tokens, unless --raw is given. The log of SimulEval also gets AL,
    LAAL, AP and DAL. Several references also give CIDEr-D, from 0 to 1,000.

    \b
    Example:
      simmt score --lang de --ref reference.de ours.de theirs.de
      simmt score --lang de --ref first.de --ref second.de descriptions.de
      simmt score --raw --lang de --ref raw.de ours.de
    """
    import json

    from simmt.common.console import notice
    from simmt.pipeline.corpus.tokens import check_lang
    from simmt.pipeline.evaluation.score_files import score_files
    from simmt.pipeline.metrics import open_metric, open_metrics

    check_lang(lang)
    metrics = open_metrics(lang, paraphrases, raw)
    if len(ref) > 1:
        metrics.append(open_metric("cider", lang, is_raw=raw))
    scores, signatures = score_files(hypotheses, ref, metrics, lang, raw, not unchecked)

    for name, signature in signatures.items():
        notice(f"{name}: {signature}")
    if as_json:
        print(json.dumps(scores, indent=2))
        return
    columns = max(scores.values(), key=len)
    print(*(f"{column:>7}" for column in columns), " file")
    for name, values in scores.items():
        print(*(f"{values[c]:7.2f}" if c in values else f"{'-':>7}" for c in columns), "", name)
