"""Scoring finished models on any test set without a workspace, as `simmt evaluate` does."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simmt.common.console import notice, progress
from simmt.common.errors import InputError
from simmt.common.textfiles import filled_length, parallel_lines, read_lines, refuse_lost_lines
from simmt.model import TextTranslator, Translator
from simmt.model.translator import DESCRIBES
from simmt.pipeline.corpus.tokens import looks_tokenised, tokenize_lines
from simmt.pipeline.evaluation.scoreboard import Reference, Scoreboard
from simmt.pipeline.metrics import Family, names_of, open_metric, open_metrics
from simmt.pipeline.systems.outputs import Output, SystemKey

SPLIT = "test"

Figures = dict[str, dict[str, dict[str, float]]]  # by model, policy and name


@dataclass(frozen=True)
class ParallelText:
    """A test set, prepared as the pipeline prepares a split."""

    sources: list[list[str]]
    typed: Sequence[str | list[str]]  # the same as they were written, if they were raw
    reference: Reference

    @classmethod
    def read(
        cls, source: Path, references: Sequence[Path], langs: tuple[str, str], tokenised: bool
    ) -> "ParallelText":
        lines, *raw = map(read_lines, (source, *references))
        for path, text in ((source, lines), (references[0], raw[0])):
            if not filled_length(text):
                raise InputError(f"{path} is empty. Give one sentence a line.")
        # A blank last line is a sentence if another file has it.
        lines = lines[: max(map(filled_length, (lines, *raw)))]
        raw = [
            parallel_lines(text, path, len(lines), source)
            for text, path in zip(raw, references, strict=True)
        ]
        refuse_lost_lines({str(source): lines, str(references[0]): raw[0]})
        tokens = tokenize_lines(lines, langs[0], str(source), tokenised=tokenised)
        sources = [line.split() for line in tokens]
        texts = [
            tokenize_lines(text, langs[1], str(path), tokenised=tokenised)
            for text, path in zip(raw, references, strict=True)
        ]
        cased = None if tokenised or looks_tokenised(raw[0]) else raw[0]
        # Nothing here tells which words training taught.
        reference = Reference(texts, [*map(len, sources)], [False] * len(lines), cased)
        return cls(sources, sources if tokenised or looks_tokenised(lines) else lines, reference)


def languages_of(translators: Mapping[str, Translator]) -> tuple[str, str]:
    """The source and target that they all share."""
    by_pair = {}
    for name, translator in translators.items():
        if translator.describes:
            raise InputError(f"{name}: {DESCRIBES}")
        by_pair[translator.source_lang, translator.target_lang] = name
    if len(by_pair) > 1:
        said = " and ".join(f"{name} is {'-'.join(pair)}" for pair, name in by_pair.items())
        raise InputError(f"{said}, so no test set suits them all. Evaluate them apart.")
    return next(iter(by_pair))


def possible_pairs(
    translators: Mapping[str, Translator], policies: Sequence[str]
) -> list[tuple[str, str]]:
    """Each model with each policy that it can follow. No model or policy may go without a score."""
    pairs, refusals = [], {}
    for name, translator in translators.items():
        for policy in policies:
            try:
                translator.checked_policy(None, policy)
                pairs.append((name, policy))
            except InputError as error:
                refusals[name, policy] = f"{name} cannot translate under {policy}. {error}"
    for (name, policy), refusal in refusals.items():
        if not (any(n == name for n, _ in pairs) and any(p == policy for _, p in pairs)):
            raise InputError(refusal)
    for name, policy in refusals:
        notice(f"{name} cannot translate under {policy}, so it has no scores there.")
    return pairs


def score_models(
    translators: Mapping[str, Translator],
    pairs: Sequence[tuple[str, str]],
    text: ParallelText,
    regions: Mapping[str, Sequence[Any]],
    beam: int = 1,
    paraphrases: Path | None = None,
) -> tuple[Figures, dict[str, str]]:
    """The figures and their signatures. The first model is the baseline of the paired tests.

    Beside a metric's NAME stand NAME_low and NAME_high, and NAME_p, where it has those.
    """
    _, lang = languages_of(translators)
    cased = [open_metric(name, lang) for name in names_of(Family.CASED)]
    board = Scoreboard(open_metrics(lang, paraphrases), {SPLIT: text.reference}, cased)
    detokenising = {name: TextTranslator(each) for name, each in translators.items()}
    for name, policy in progress(pairs, "translating", unit="policy"):
        how: dict[str, Any] = {"policy": policy, "beam": beam if policy == "full" else 1}
        made = translators[name].translate(text.sources, None, regions.get(name), **how)
        detokenised = None
        if text.reference.raw is not None:
            texts = detokenising[name].translate(text.typed, None, regions.get(name), **how)
            detokenised = [each.text for each in texts]
        lines, delays = [each.text for each in made], [each.delays for each in made]
        board.add(Output(SystemKey(name).at(lang, SPLIT, policy), 1, lines, delays, detokenised))

    figures: Figures = defaultdict(lambda: defaultdict(dict))
    for _, row in board.means().iterrows():
        own, interval = figures[row["system"]][row["policy"]], row[["low", "high"]].dropna()
        own[row["metric"]] = row["mean"]
        own |= {f"{row['metric']}_{end}": value for end, value in interval.items()}
    baseline, *others = translators
    if others:
        for _, row in board.tests(baseline).query("against == 'baseline'").iterrows():
            figures[row["system"]][row["policy"]][f"{row['metric']}_p"] = row["p"]
    return figures, board.signatures()
