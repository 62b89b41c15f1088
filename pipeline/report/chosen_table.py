"""One table whose rows, metrics, splits and policies an author chooses."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import product

from simmt.common.errors import InputError, name_some
from simmt.pipeline.metrics import Family
from simmt.pipeline.report.cells import interval_cell, score_cell, system_blocks, system_row
from simmt.pipeline.report.results import Evaluated, Results
from simmt.pipeline.report.table import Cell, Column, Row, Scored, Table
from simmt.pipeline.systems.outputs import SystemKey

# A system's length and lag are what it trades for quality, so none is the best at them.
NEVER_BOLD = (Family.LENGTH, Family.LATENCY)


@dataclass(frozen=True)
class Choice:
    """Each in the order of the table. What is left empty gets the report's own choice."""

    rows: Sequence[str] = ()  # SYSTEM or SYSTEM=LABEL
    metrics: Sequence[str] = ()
    splits: Sequence[str] = ()
    langs: Sequence[str] = ()
    policies: Sequence[str] = ()
    has_intervals: bool = False


def task_of(evaluated: Evaluated, choice: Choice) -> Results:
    """The translators, unless the first row or the first split is the describers'."""
    translating, describing = Results(evaluated), Results(evaluated, describes=True)
    describes = (
        not translating.langs
        or any(_named(describing, row.partition("=")[0]) for row in choice.rows[:1])
        or any(split in evaluated.plan.descriptions for split in choice.splits[:1])
    )
    return describing if describes and describing.langs else translating


def chosen_table(results: Results, choice: Choice) -> Table:
    labels = _labels(results, choice.rows)
    langs = _among("language", choice.langs, results.langs) or results.langs
    splits = _among("split", choice.splits, [s for lang in langs for s in results.splits(lang)])
    metrics = _among("metric", choice.metrics, results.tables["means"]["metric"].tolist())
    policies = _among("policy", choice.policies, results.policies)
    places = [
        Scored(lang, *place)
        for lang in langs
        for place in product(splits or results.test_splits(lang), metrics or ["bleu"])
    ]
    scored = [
        (system, policy, place)
        for system, policy, place in product(labels, policies or results.main_policies, places)
        if results.mean(system.at(place.lang, place.split, policy), place.metric)
    ]
    found = {name for system, policy, place in scored for name in (system, policy, *place)}
    asked = [*(labels if choice.rows else ()), *choice.langs, *splits, *metrics, *policies]
    if lacking := [each for each in asked if each not in found]:
        name = results.label(lacking[0]) if isinstance(lacking[0], SystemKey) else lacking[0]
        raise InputError(
            f"{name} has no score with the other rows, splits, policies and metrics of this table. "
            "Leave it out, or choose others. results/means.csv lists every score."
        )
    places = [place for place in places if any(place == each for *_, each in scored)]

    def cell(system: SystemKey, policy: str, place: Scored) -> Cell:
        make = interval_cell if choice.has_intervals else score_cell
        made = make(results, system.at(place.lang, place.split, policy), place.metric)
        # One with hidden words does another task than the rest.
        competes = system in results.systems
        is_merit = results.info(place.metric, place.lang).family not in NEVER_BOLD
        return made if competes and is_merit else replace(made, merit=None)

    def row(system: SystemKey, policy: str) -> Row:
        return system_row(
            results, system, [cell(system, policy, p) for p in places], labels[system]
        )

    blocks = [
        block
        for policy in policies or results.main_policies
        for block in system_blocks(results, policy, {s: row(s, policy) for s in labels})
    ]
    headings = {place: results.heading(place.metric, place.lang) for place in places}
    names = [*dict.fromkeys(headings.values())]
    columns = [
        Column(f"{results.pair(place.lang)}, {place.split}", heading)
        if names[1:]
        else Column(results.pair(place.lang), place.split)
        for place, heading in headings.items()
    ]
    # LaTeX's label, which should differ between the tables of one paper.
    name = "-".join([*(metrics or ["bleu"]), *choice.langs, *splits, *policies])
    table = Table(name, ", ".join(names), "", columns, blocks).embolden()
    sentences = ["The best of a block is bold."] * any(each.best for each in table.cells)
    sentences += ["Ranges are 95% bootstrap intervals."] * any(c.interval for c in table.cells)
    table.caption = " ".join(sentences)
    table.notes = [results.steps.note(results.label)] if table.has_unequal_steps else []
    return table


def _among(kind: str, asked: Sequence[str], known: Collection[str]) -> list[str]:
    if unknown := [name for name in asked if name not in known]:
        raise InputError(
            f"The evaluation has no {kind} called {unknown[0]}. "
            f"Choose from {name_some([*dict.fromkeys(known)], 40)}."
        )
    return [*dict.fromkeys(asked)]


def _full_name(system: SystemKey) -> str:
    return "-".join(system) if system.sees_images else system.name


def _named(results: Results, name: str) -> list[SystemKey]:
    """A name without a feature set stands for the system on each of them."""
    systems = results.all_systems
    return [s for s in systems if s.name == name] or [s for s in systems if _full_name(s) == name]


def _labels(results: Results, rows: Sequence[str]) -> dict[SystemKey, str]:
    if not rows:
        return {system: results.label(system) for system in results.systems}
    labels = {}
    for name, _, label in (row.partition("=") for row in rows):
        if not (systems := _named(results, name)):
            _among("system", [name], [system.name for system in results.all_systems])
        if label and systems[1:]:
            raise InputError(
                f"{name} was trained on several feature sets, so one label cannot name it. "
                f"Write {' or '.join(map(_full_name, systems))} before the =."
            )
        for system in systems:
            marks = results.marked_name(system).removeprefix(system.name)
            labels[system] = label + marks if label else results.label(system)
    return labels
