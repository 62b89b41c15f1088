"""What opens the page: the systems, who leads and who is tied, and a few numbers."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from simmt.features.settings import reads_text
from simmt.pipeline.metrics.significance import SIGNIFICANCE
from simmt.pipeline.report.cells import (
    View,
    number,
    p_value,
    score_cell,
    signed,
    system_blocks,
    system_row,
)
from simmt.pipeline.report.exports import partly_scored
from simmt.pipeline.report.results import FULL, Comparison, Results
from simmt.pipeline.report.table import BETTER, WORSE, Cell, Column, Row, Table
from simmt.pipeline.systems.outputs import SHUFFLED, SystemKey

FIRST, TIED, NOT_RANKED = "first", "tied", "not ranked"
REGIMES = {
    "consecutive": "on whole sentences",
    "prefix": "on sentences and their prefixes",
    "multi-path": "under several wait-k policies",
    "describing": "on descriptions",
}
# The fusions in which beta weighs something other than the supervision of attention.
OWN_LOSSES = {
    "imagination": "to predict the picture's features",
    "second-decoder": "to go on in the source language with a second decoder",
}


class Fact(NamedTuple):
    value: str
    text: str


class LanguageCard(NamedTuple):
    title: str
    subtitle: str
    standing: str
    facts: list[Fact]


class Contest:
    """The systems of one language on its main split, by default at the lowest latency."""

    def __init__(self, results: Results, lang: str, policy: str | None = None) -> None:
        self.results, self.lang, self.split = results, lang, results.main_split(lang)
        self.view = View(results, lang, self.split)
        self.policy, self.metric = policy or results.main_policies[0], results.main_metric(lang)
        self.ranked = self.view.ranked(results.systems, self.policy)
        tests = {system: self.test(system, "best") for system in self.ranked[1:]}
        self.is_tested = any(tests.values())
        self.tied = [system for system, test in tests.items() if test and not test.significant]

    def scores(self, systems: list[SystemKey], metric: str | None = None) -> dict[SystemKey, float]:
        return self.view.means(systems, self.policy, metric or self.metric)

    def test(self, system: SystemKey, against: str) -> Comparison | None:
        condition = system.at(self.lang, self.split, self.policy)
        return self.results.test(condition, self.metric, against)

    def cell(self, system: SystemKey) -> Cell:
        cell = score_cell(self.results, system.at(self.lang, self.split, self.policy), self.metric)
        if cell.empty or system not in self.results.with_yardsticks:
            return Cell(remark=NOT_RANKED)
        if len(self.ranked) > 1:
            cell.remark = FIRST if system == self.ranked[0] else TIED * (system in self.tied)
            cell.best = bool(cell.remark)
        return cell

    def column(self, names_policy: bool) -> Column:
        place, metric = self.view.title, self.view.heading(self.metric)
        return Column(f"{place}, {metric}", self.policy) if names_policy else Column(place, metric)

    def standing(self) -> str:
        if len(self.ranked) < 2:
            return "There is no second system to compare."
        first, tied = self.results.label(self.ranked[0]), [*map(self.results.label, self.tied)]
        if not self.is_tested:
            return f"{first} scores highest. Ties are unknown, since {self.split} is not tested."
        if not tied:
            return f"{first} is first, and significantly better than every other system."
        return f"{first} is first, tied with {', '.join(tied)}."


def _policies(results: Results) -> list[str]:
    """That of lowest latency, and `full` too if a reranker or the like has no other."""
    first = results.main_policies[0]
    scored = {c.system_key for c in results.conditions if c.policy == first}
    needs_full = results.others.keys() - scored and FULL in {*results.policies} - {first}
    return [first, FULL] if needs_full else [first]


def summary_table(results: Results) -> Table:
    policies = _policies(results)
    contests = [Contest(results, lang, policy) for lang in results.langs for policy in policies]

    def row(system: SystemKey) -> Row:
        cells = [contest.cell(system) for contest in contests]
        return replace(system_row(results, system, cells), description=describe(results, system))

    blocks = system_blocks(results, "", {system: row(system) for system in results.all_systems})
    cells = [cell for block in blocks for each in block.rows for cell in each.cells]
    columns = [contest.column(names_policy=len(policies) > 1) for contest in contests]
    caption = "" if results.describes else f"Scores under {' and '.join(policies)}. "
    caption += (
        f"A system is tied if a paired test cannot tell it from the first at p < {SIGNIFICANCE}. "
        "The first and those tied with it are bold."
    )
    if any(cell.mark for cell in cells):
        caption += f" {BETTER} and {WORSE} mark a significant difference from the baseline."
    if any(cell.remark == NOT_RANKED for cell in cells):
        caption += " One that is not ranked has no score there, or has source words hidden."
    if results.yardsticks:
        caption += " Yardsticks do not compete."
    if results.describes:
        table = Table("summary-describers", "The describers", caption, columns, blocks)
    else:
        table = Table("summary", "The systems", caption, columns, blocks)
    table.notes = [*filter(None, [partly_scored(results, table)])]
    return table


def card(results: Results, lang: str) -> LanguageCard:
    contest = Contest(results, lang)
    policy = [] if results.describes else [contest.policy]
    split = f"{contest.split} ({contest.view.sentences})"
    subtitle = ", ".join([split, *policy, results.heading(contest.metric, lang)])
    return LanguageCard(results.pair(lang), subtitle, contest.standing(), list(_facts(contest)))


def _verdict(test: Comparison) -> str:
    p = p_value(test.p)
    stated = f"p {p}" if p.startswith("<") else f"p = {p}"
    return stated.replace(" ", "\N{NO-BREAK SPACE}") + ", not significant" * (not test.significant)


def _facts(contest: Contest) -> Iterator[Fact]:
    results = contest.results
    for system, value in contest.scores(results.named(results.baseline)).items():
        yield Fact(number(value), f"{results.label(system)}, the baseline")
    others = [each for each in results.systems if each.name != results.baseline]
    with_images = contest.scores([each for each in others if each.sees_images])
    if rivals := with_images or contest.scores(others):
        best = max(rivals, key=rivals.__getitem__)
        if with_images and not results.describes:
            among = "with images"
        elif results.has_baseline:
            among = "of the rest"
        else:
            among = "describer" if results.describes else "translator"
        text = f"{results.label(best)}, the best {among}"
        if test := contest.test(best, "baseline"):
            text += f": {signed(test.difference)} ({_verdict(test)})"
        yield Fact(number(rivals[best]), text)
        if test := contest.test(best, SHUFFLED):
            yield Fact(
                signed(-test.difference), f"when it gets the wrong picture ({_verdict(test)})"
            )
    if grounded := contest.scores(results.image_systems, "grounding"):
        best = max(grounded, key=grounded.__getitem__)
        text = f"of aligned words find their region in {results.label(best)}, the best grounded"
        yield Fact(f"{grounded[best]:.0f}%", text)


def describe(results: Results, system: SystemKey) -> str:
    """What a system is, in a sentence or two."""
    role = ["The baseline."] if system.name == results.baseline else []
    return " ".join([*role, *_sentences(results, system)])


def _sentences(results: Results, system: SystemKey) -> Iterator[str]:
    if other := results.others.get(system):
        yield other.summary
        return
    if (model := results.models.get(system)) is None:
        yield f"{'Descriptions' if results.describes else 'Translations'} made elsewhere."
        return
    member = system._replace(name=system.name.removesuffix("-ensemble"))
    if member != system and member in results.models:
        yield f"An ensemble of the seeds of {results.label(member)}."
        return
    training, fusion = model.training, model.network["fusion"]
    if not system.sees_images:
        yield "Text only."
    elif model.sees_noise:
        yield f"A control that gets noise in place of the picture ({fusion} fusion)."
    elif reads_text(model.provenance):
        inputs = "Only" if results.describes else "Text and"
        yield f"{inputs} a machine's description of the picture ({fusion} fusion)."
    else:
        inputs = "The picture alone" if results.describes else "Text and picture"
        yield f"{inputs} ({system.features} features, {fusion} fusion)."
    how = REGIMES.get(training["regime"], f"under {training['regime']}")
    if system.sees_images and training["beta"] and fusion in OWN_LOSSES:
        how += f", and {OWN_LOSSES[fusion]}"
    elif system.sees_images and training["beta"]:
        how += ", with its attention supervised by gold boxes"
    elif system.sees_images and training["regions"] == "gold":
        how += ", with gold boxes as its regions"
    if training.get("parent") or results.start_of(system):
        yield f"Trained further from {_start(results, system)} {how}."
    else:
        yield f"Trained {how}."
    if names := model.extra_text:
        yield f"Its further text is {', '.join(names)}."
    if mask := results.mask_of(system):
        yield f"The mask {mask} hides some of its source words."


def _start(results: Results, system: SystemKey) -> str:
    if name := results.start_of(system):
        return f"the start {name}"
    work_key = (results.models[system].training.get("parent") or {}).get("work_key")
    for other, model in results.models.items():
        if work_key and model.training.get("work_key") == work_key:
            return results.label(other)
    return "a pretrained model"


def planned_steps(results: Results, system: SystemKey) -> Iterator[str]:
    """A line for each language, on the first seed's steps and those of its start."""
    for lang, about in results.about.items():
        if not (model := next((m for m in about.models.values() if m.key == system), None)):
            continue
        own, start = model.training.get("planned_steps", 0), _start(results, system)
        steps = f"{own:,} planned steps"
        if model.steps > own:
            steps = (
                f"{model.steps:,} planned steps ({model.steps - own:,} of {start}, then {own:,})"
            )
        elif results.start_of(system):
            steps += f", after those of {start}, which are not recorded"
        yield f"{results.pair(lang)}: {model.parameters:,} parameters and {steps}."
