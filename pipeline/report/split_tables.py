"""The tables that show every system on one split of one language."""

from dataclasses import replace
from functools import partial

from simmt.pipeline.metrics import Family, names_of
from simmt.pipeline.report.cells import (
    YARDSTICKS,
    interval,
    interval_cell,
    number,
    p_cell,
    p_value,
    policy_blocks,
    score_cell,
    signed,
    system_blocks,
)
from simmt.pipeline.report.results import FULL, SHUFFLED, Results, System, rows_of
from simmt.pipeline.report.table import BETTER, WINNER, WORSE, Block, Cell, Column, Row, Table
from simmt.pipeline.systems.outputs import Condition

# Every system in order of merit, as in Table 4 of WMT17's findings.

MEASURES = {"gate": "Mean gate", "imagined": "Imagined, cosine"}


def in_order_of_merit(results: Results, lang: str, split: str, policy: str) -> list[System]:
    """All that have a score there, with the yardsticks among them."""
    main = results.main_metric(lang)
    means = {s: results.mean(s.at(lang, split, policy), main) for s in results.with_yardsticks}
    scores = {system: mean.value for system, mean in means.items() if mean}
    return sorted(scores, key=lambda system: -scores[system])


def is_winner(results: Results, condition: Condition) -> bool:
    test = results.test(condition, results.main_metric(condition.lang), "best")
    return bool(test and not test.significant)


def ranking(results: Results, lang: str, split: str) -> Table:
    main, metrics = results.main_metric(lang), results.ranking_metrics(lang)
    measures = results.about[lang].get("measures", [])

    def row(policy: str, system: System) -> Row:
        condition = system.at(lang, split, policy)
        cells = [score_cell(results, condition, metric) for metric in metrics]
        test = results.test(condition, main, "best")
        cells.append(Cell(p_value(test.p)) if test else Cell())
        for name in measures:
            mean = results.mean(condition, name)
            cells.append(Cell(number(mean.value, decimals=3) if mean else ""))
        return Row(results.label(system), cells, winner=is_winner(results, condition))

    blocks = [
        block.embolden([metrics.index("ter")])
        for policy in results.policies
        for block in system_blocks(
            results, policy, in_order_of_merit(results, lang, split, policy), partial(row, policy)
        )
    ]
    beam = results.beam(lang) if FULL in results.policies else 1
    headings = [*(results.metric_name(metric, lang) for metric in metrics), "p against the first"]
    return Table(
        f"ranking-{lang}-{split}",
        f"Ranking on {results.pair(lang)}, {split}",
        f"By {results.metric_name(main, lang)}. {WINNER} marks the winners: the first, and all "
        "that approximate randomisation cannot tell from it. val is not tested."
        + (f" Whole sentences have a beam of {beam}." if beam > 1 else ""),
        [Column("", name) for name in (*headings, *(MEASURES.get(m, m) for m in measures))],
        blocks,
    )


# Paired tests against the systems that `evaluate.against` names.

NAMED = "system "  # begins `against` in the tests


def rival_tables(results: Results, lang: str, split: str) -> list[Table]:
    """None without such tests. Describers have those against the baseline here too."""
    rivals = {"baseline": results.baseline} if results.describes else {}
    tested = dict.fromkeys(results.tables["tests"]["against"])
    named = {each: each.removeprefix(NAMED) for each in tested if each.startswith(NAMED)}
    rivals |= {against: name for against, name in named.items() if name not in rivals.values()}
    metrics = results.ranking_metrics(lang)

    def blocks_against(against: str, name: str) -> list[Block]:
        def cells(condition: Condition) -> list[Cell]:
            tests = (results.test(condition, metric, against) for metric in metrics)
            return [
                cell
                for test in tests
                for cell in (Cell(signed(test.difference) if test else ""), p_cell(test))
            ]

        return [
            replace(block, group=f"{block.group} against {name}".strip())
            for block in policy_blocks(results, lang, split, cells)
        ]

    table = Table(
        f"against-{lang}-{split}",
        f"Tests against named systems on {results.pair(lang)}, {split}",
        "A change is the row's score less that of the system named above it, so lower is better "
        "for TER. p is from a paired test, and bold below 0.05 except for a yardstick."
        + ("" if results.describes else " There are rows only under that system's policies."),
        [Column(results.metric_name(m, lang), each) for m in metrics for each in ("Change", "p")],
        [block for rival in rivals.items() for block in blocks_against(*rival)],
    )
    return [table] if table.blocks else []


# The weights that tuning gave each reranker's features.


def weights_tables(results: Results, lang: str) -> list[Table]:
    """None without a reranker."""
    weights: dict[System, dict[str, float]] = {}
    for entry in results.about[lang].get("further_systems", {}).values():
        if entry["weights"]:
            weights.setdefault(System.of(entry), entry["weights"])

    def row(feature: str) -> Row:
        found = (each.get(feature) for each in weights.values())
        return Row(feature, [Cell("" if w is None else number(w, decimals=6)) for w in found])

    features = dict.fromkeys(feature for each in weights.values() for feature in each)
    table = Table(
        f"weights-{lang}",
        f"The rerankers' weights on {results.pair(lang)}",
        "They were tuned on val, and are the first seed's. simmt:words is a candidate's length, "
        "simmt:rank its place in the beam, and simmt:MODEL its log-probability under that model. "
        "Features have scales of their own, so a larger weight need not matter more.",
        [Column("", results.label(system)) for system in weights],
        [Block("", [*map(row, features)])],
        stub="Feature",
    )
    return [table] if table.blocks else []


# The table of metrics that are not simmt's: plugins, and scores that were made elsewhere.

DECIMALS = 3  # such metrics often run from 0 to 1
PLUGIN_HEADINGS = ("Score", "Change", "p")


def further_tables(results: Results, lang: str, split: str) -> list[Table]:
    """None for a workspace without such metrics."""
    metrics: dict[str, bool] = results.about[lang].get("further_metrics", {})

    def cells(condition: Condition) -> list[Cell]:
        return [cell for metric in metrics.items() for cell in _cells(results, condition, *metric)]

    lowest_wins = [
        len(PLUGIN_HEADINGS) * n for n, is_lower in enumerate(metrics.values()) if is_lower
    ]
    table = Table(
        f"further-{lang}-{split}",
        f"Further metrics on {results.pair(lang)}, {split}",
        "Means over sentences, with 95% bootstrap intervals. Changes are from "
        f"{results.baseline}, and p is from a paired test; val is not tested.",
        [
            Column(f"{metric} (lower is better)" if is_lower else metric, heading)
            for metric, is_lower in metrics.items()
            for heading in PLUGIN_HEADINGS
        ],
        [block.embolden(lowest_wins) for block in policy_blocks(results, lang, split, cells)],
    )
    return [table] if table.blocks else []


def _cells(results: Results, condition: Condition, metric: str, is_lower: bool) -> list[Cell]:
    if (mean := results.mean(condition, metric)) is None:
        return [Cell() for _ in PLUGIN_HEADINGS]
    value, deviation, low, high = (number(each, decimals=DECIMALS) for each in mean)
    score = Cell(value, float(value), deviation, interval(low, high))
    if (test := results.test(condition, metric, "baseline")) is None:
        return [score, Cell(), Cell()]
    if test.significant:
        score.mark = BETTER if (test.difference < 0) == is_lower else WORSE
    return [score, Cell(f"{test.difference:+z.{DECIMALS}f}"), Cell(p_value(test.p))]


# The measures that a system cannot improve by stalling, beside the references' own.

LINKED = {"invented": "Invented, %", "aligned_lag": "Aligned lag"}  # these need the word aligner
HEADINGS = LINKED | {"yaal": "YAAL", "atd": "ATD"}


def faithfulness_table(results: Results, lang: str, split: str) -> Table:
    def cells(condition: Condition) -> list[Cell]:
        return [interval_cell(results, condition, metric) for metric in HEADINGS]

    blocks = policy_blocks(results, lang, split, cells)
    scored = {block.label for block in blocks if block.rows}
    for block in blocks:
        block.embolden(lowest_wins=range(len(HEADINGS)))
        if block.group == YARDSTICKS and block.label in scored:
            block.rows += _references(results, lang, split, block.label)
    lacking = results.about[lang]["lacking"]
    return Table(
        f"faithfulness-{lang}-{split}",
        f"Invented words and lag on {results.pair(lang)}, {split}",
        "Lower is better, and lags are in words. Ranges are 95% bootstrap intervals. The "
        "references' rate shows how many words the aligner misses in a good translation, and their "
        "lag is that of writing them under the same policy. YAAL does not exist under full.",
        [Column("", heading) for heading in HEADINGS.values()],
        blocks,
        notes=[
            f"{name}: {lacking[metric]}" for metric, name in LINKED.items() if metric in lacking
        ],
    ).or_remedy("This evaluation is older than these measures. Run `dvc repro`.")


def _references(results: Results, lang: str, split: str, policy: str) -> list[Row]:
    found = rows_of(results.tables["yardsticks"], ["lang", "split", "choice", "metric", "value"])
    rates = {
        metric: number(value, metric)
        for *place, choice, metric, value in found
        if place == [lang, split] and choice in ("reference", f"reference {policy}")
    }
    cells = [Cell(rates.get(metric, "")) for metric in HEADINGS]
    return [Row("the references", cells, aside=True)] if rates else []


SUBSETS = {"without-unknown": "Without unknown words", "with-unknown": "With unknown words"}


def every_system(results: Results, lang: str, split: str) -> Table:
    metrics = results.quality_metrics(lang)

    def cells(condition: Condition) -> list[Cell]:
        others = [
            score_cell(results, condition, m) for m in ("length_ratio", *names_of(Family.LATENCY))
        ]
        for cell in others:
            cell.value = None  # no system wins these
        return [*(interval_cell(results, condition, metric) for metric in metrics), *others]

    lowest_wins = [index for index, metric in enumerate(metrics) if metric == "ter"]
    columns = [Column("Quality", results.metric_name(metric, lang)) for metric in metrics]
    columns += [Column("Quality", "Length ratio")]
    columns += [Column("Latency", metric.upper()) for metric in names_of(Family.LATENCY)]
    return Table(
        f"systems-{lang}-{split}",
        f"Every system on {results.pair(lang)}, {split}",
        f"{results.about[lang]['sentences'][split]:,} sentences. Ranges are 95% bootstrap "
        "intervals. Lower is better for TER and latency.",
        columns,
        [block.embolden(lowest_wins) for block in policy_blocks(results, lang, split, cells)],
        notes=[f"{results.label(s)}: {each['summary']}" for s, each in results.further.items()],
    )


def shuffled_images(results: Results, lang: str, split: str) -> Table:
    metrics = results.headline_metrics(lang)

    def cells(condition: Condition, metric: str) -> list[Cell]:
        own = results.mean(condition, metric)
        other = results.mean(condition._replace(regions=SHUFFLED), metric)
        if own is None or other is None:
            return [Cell() for _ in range(4)]
        test = results.test(condition, metric, SHUFFLED)
        return [
            *(Cell(number(each.value), deviation=number(each.deviation)) for each in (own, other)),
            Cell(signed(other.value - own.value)),
            p_cell(test),
        ]

    blocks = policy_blocks(
        results, lang, split, lambda at: [cell for m in metrics for cell in cells(at, m)]
    )
    return Table(
        f"shuffled-{lang}-{split}",
        f"Shuffled pictures on {results.pair(lang)}, {split}",
        "Each model translates with the right picture and with another sentence's. A drop shows "
        "that a model looks at the picture, not that it gains from it: for that, compare it with "
        "the baseline. p is from a paired test, and bold below 0.05; val is not tested.",
        [
            Column(results.metric_name(metric, lang), heading)
            for metric in metrics
            for heading in ("Right", "Shuffled", "Change", "p")
        ],
        blocks,
    ).or_remedy("Needs images for this split, and an entry in image_systems in params.yaml.")


def unknown_words(results: Results, lang: str, split: str) -> Table:
    subsets = results.tables["subsets"]
    subsets = subsets[(subsets["lang"] == lang) & (subsets["split"] == split)]
    sizes = dict(rows_of(subsets, ["subset", "sentences"]))
    keys = [*Condition._fields, "subset", "metric"]
    over_seeds = subsets.groupby(keys)["value"].agg(["mean", "std"]).reset_index()
    scores = {row[:-2]: row[-2:] for row in rows_of(over_seeds, [*keys, "mean", "std"])}
    places = [(subset, metric) for subset in SUBSETS for metric in results.headline_metrics(lang)]

    def cell(condition: Condition, place: tuple[str, str]) -> Cell:
        if (found := scores.get((*condition, *place))) is None:
            return Cell()
        return Cell(number(found[0]), float(number(found[0])), number(found[1]))

    blocks = policy_blocks(results, lang, split, lambda at: [cell(at, p) for p in places])
    return Table(
        f"unknown-{lang}-{split}",
        f"Unknown words on {results.pair(lang)}, {split}",
        "The sentences are parted by whether the source has a word that training did not teach. "
        "Their number is in each heading.",
        [
            Column(f"{SUBSETS[subset]} ({sizes.get(subset, 0):,})", results.metric_name(m, lang))
            for subset, m in places
        ],
        [block.embolden() for block in blocks],
    )
