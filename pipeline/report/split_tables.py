"""The tables that score and compare every system on one split of one language."""

from dataclasses import replace

from simmt.pipeline.evaluation.tables import REFERENCE
from simmt.pipeline.metrics import METRICS, Family, names_of
from simmt.pipeline.report.cells import (
    YARDSTICKS,
    Columns,
    View,
    change_cells,
    interval_cell,
    number,
    p_cell,
    scored,
    signed,
)
from simmt.pipeline.report.results import FULL, Results, rows_of
from simmt.pipeline.report.table import UNEQUAL, WINNER, Block, Cell, Column, Row, Table
from simmt.pipeline.systems.outputs import Condition, SystemKey

MEASURES = {"gate": "Mean gate", "imagined": "Imagined, cosine"}  # of simmt's own fusions
NAMED = "system "  # in the tests, it begins `against` for a system that `evaluate.against` names
SUBSETS = {"without-unknown": "Without unknown words", "with-unknown": "With unknown words"}


def ranking(view: View) -> Table:
    """Every system in order of merit, as in Table 4 of WMT17's findings."""
    results, about = view.results, view.results.about[view.lang]
    main = results.main_metric(view.lang)

    def against_first(at: Condition) -> list[Cell]:
        return [p_cell(results.test(at, main, "best"), is_bold=False)]

    def measures(at: Condition) -> list[Cell]:
        means = (results.mean(at, name) for name in about.measures)
        return [Cell(number(mean.value, 3) if mean else "") for mean in means]

    columns = [
        view.scores(results.ranking_metrics(view.lang), intervals=False),
        Columns("", ["p against the first"], against_first),
        Columns("", [MEASURES.get(name, name) for name in about.measures], measures),
    ]
    caption = (
        f"By {view.heading(main)}. {WINNER} marks the winners: the first, and all "
        "that approximate randomisation cannot tell from it. val is not tested."
    )
    if FULL in results.policies and about.beam > 1:
        caption += f" Whole sentences have a beam of {about.beam}."
    if results.adaptive_policies:
        caption += " Under an adaptive policy, one system may wait longer than another."
    blocks = [block for policy in results.policies for block in view.ranked_blocks(columns, policy)]
    return view.table("ranking", "Ranking", caption, columns, blocks).embolden()


def every_system(view: View) -> Table:
    results = view.results

    def never_bold(group: str, family: Family) -> Columns:
        scores = view.scores(names_of(family), group, intervals=False)
        return scores._replace(cells=lambda at: [replace(c, merit=None) for c in scores.cells(at)])

    columns = [
        view.scores(results.quality_metrics(view.lang), "Quality"),
        never_bold("Quality", Family.LENGTH),
        never_bold("Latency", Family.LATENCY),
    ]
    caption = (
        f"{view.sentences}. Ranges are 95% bootstrap intervals. Lower is better for TER and "
        "latency."
    )
    table = view.table("systems", "Every system", caption, columns)
    table.notes = [f"{results.label(s)}: {each.summary}" for s, each in results.others.items()]
    return table.embolden()


def faithfulness(view: View) -> Table:
    """The measures that a system cannot improve by stalling, beside the references' own."""
    metrics = names_of(Family.FAITHFULNESS)
    columns = [view.scores(metrics)]
    blocks = view.blocks(columns)
    filled = {block.label for block in blocks if block.rows}
    for block in blocks:
        if block.group == YARDSTICKS and block.label in filled:
            block.rows += _references(view, block.label)
    table = view.table(
        "faithfulness",
        "Invented words and lag",
        "Lower is better, and lags are in words. Ranges are 95% bootstrap intervals. The "
        "references' rate shows how many words the aligner misses in a good translation, and their "
        "lag is that of writing them under the same policy. YAAL does not exist under full.",
        columns,
        blocks,
        remedy="This evaluation is older than these measures. Run `dvc repro`.",
    )
    lacking = view.results.about[view.lang].lacking
    remedies = (f"{view.heading(m)}: {lacking[m]}" for m in metrics if m in lacking)
    table.remedy = " ".join(remedies) or table.remedy
    return table.embolden()


def _references(view: View, policy: str) -> list[Row]:
    keys = ["lang", "split", "choice", "metric", "value"]
    rates = {
        metric: number(value, METRICS[metric].decimals)
        for *place, choice, metric, value in rows_of(view.results.tables["yardsticks"], keys)
        if place == [view.lang, view.split] and choice in (REFERENCE, f"{REFERENCE} {policy}")
    }
    cells = [Cell(rates.get(metric, "")) for metric in names_of(Family.FAITHFULNESS)]
    return [Row("the references", cells, aside=True)] if rates else []


def unknown_words(view: View) -> Table:
    subsets = view.results.tables["subsets"]
    subsets = subsets[(subsets["lang"] == view.lang) & (subsets["split"] == view.split)]
    sizes = dict(rows_of(subsets, ["subset", "sentences"]))
    keys = [*Condition._fields, "subset", "metric"]
    over_seeds = subsets.groupby(keys)["value"].agg(["mean", "std"]).reset_index()
    scores = {row[:-2]: row[-2:] for row in rows_of(over_seeds, [*keys, "mean", "std"])}
    metrics = view.results.headline_metrics(view.lang)

    def cell(at: Condition, subset: str, metric: str) -> Cell:
        if (key := (*at, subset, metric)) not in scores:
            return Cell()
        mean, deviation = map(number, scores[key])
        return Cell(mean, float(mean), deviation, scored=scored(at, metric))

    def columns(subset: str) -> Columns:
        group = f"{SUBSETS[subset]} ({sizes.get(subset, 0):,})"
        headings = [*map(view.heading, metrics)]
        return Columns(group, headings, lambda at: [cell(at, subset, m) for m in metrics])

    caption = (
        "The sentences are parted by whether the source has a word that training did not teach. "
        "Their number is in each heading."
    )
    return view.table("unknown", "Unknown words", caption, [*map(columns, SUBSETS)]).embolden()


def optional_tables(view: View) -> list[Table]:
    """Those that only some workspaces have."""
    return [table for table in (_against_named(view), _plugin_metrics(view)) if table.blocks]


def _against_named(view: View) -> Table:
    """Describers have their tests against the baseline here too."""
    results = view.results
    rivals = {"baseline": results.baseline} if results.describes else {}
    tested = dict.fromkeys(results.tables["tests"]["against"])
    named = {each: each.removeprefix(NAMED) for each in tested if each.startswith(NAMED)}
    rivals |= {against: name for against, name in named.items() if name not in rivals.values()}

    def changes(metric: str, against: str) -> Columns:
        def cells(at: Condition) -> list[Cell]:
            return change_cells(results, at, metric, against)

        return Columns(view.heading(metric), ("Change", "p"), cells)

    blocks: list[Block] = []
    columns: list[Columns] = []
    for against, name in rivals.items():
        columns = [changes(metric, against) for metric in results.ranking_metrics(view.lang)]
        mark = UNEQUAL * any(system.name == name for system in results.steps.unequal)
        for block in view.blocks(columns):
            blocks.append(replace(block, group=f"{block.group} against {name}{mark}".strip()))
    caption = (
        "A change is the row's score less that of the system named above it, so lower is better "
        "for TER. p is from a paired test, and bold below 0.05 except for a yardstick."
    )
    caption += "" if results.describes else " There are rows only under that system's policies."
    return view.table("against", "Tests against named systems", caption, columns, blocks)


def _plugin_metrics(view: View) -> Table:
    results = view.results

    def columns(metric: str) -> Columns:
        info = results.info(metric, view.lang)

        def cells(at: Condition) -> list[Cell]:
            test = results.test(at, metric, "baseline")
            change = Cell(signed(test.difference, info.decimals) if test else "")
            return [interval_cell(results, at, metric), change, p_cell(test, is_bold=False)]

        group = metric + " (lower is better)" * info.lower_is_better
        return Columns(group, ("Score", "Change", "p"), cells)

    return view.table(
        "further",
        "Further metrics",
        "Means over sentences, with 95% bootstrap intervals. Changes are from "
        f"{results.baseline or 'the baseline'}, and p is from a paired test; val is not tested.",
        [*map(columns, results.about[view.lang].plugin_metrics)],
    ).embolden()


def weights_tables(results: Results, lang: str) -> list[Table]:
    """The weights that tuning gave each reranker's features. There is none without a reranker."""
    weights: dict[SystemKey, dict[str, float]] = {}
    for each in results.about[lang].other_systems.values():
        if each.weights:
            weights.setdefault(each.key, each.weights)

    def row(feature: str) -> Row:
        found = (each.get(feature) for each in weights.values())
        return Row(feature, [Cell("" if w is None else number(w, 6)) for w in found])

    features = dict.fromkeys(feature for each in weights.values() for feature in each)
    table = Table(
        f"weights-{lang}",
        f"The rerankers' weights on {results.pair(lang)}",
        "They were tuned on val, and are the first seed's. simmt:words is a candidate's length, "
        "simmt:rank its place in the beam, and simmt:MODEL its log-probability under that model. "
        "Features have scales of their own, so a larger weight need not matter more.",
        [Column("", results.label(system), system in results.unconstrained) for system in weights],
        [Block("", [*map(row, features)])],
        stub="Feature",
    )
    return [table] if table.blocks else []
