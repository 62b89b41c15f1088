"""One file of human judgements as Tables 9 to 12 and Figures 4 and 5 of WMT17's findings."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from math import nan
from typing import NamedTuple

from scipy.stats import pearsonr, spearmanr

from simmt.common.errors import InputError, name_some
from simmt.common.textfiles import read_lines
from simmt.model.text.typesetter import spell
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.evaluation.judgements import Judged, wording
from simmt.pipeline.metrics.direct_assessment import remarks_on
from simmt.pipeline.metrics.significance import SIGNIFICANCE
from simmt.pipeline.plan import paths
from simmt.pipeline.report.cells import YARDSTICKS, number, p_value
from simmt.pipeline.report.figures import Axis, Chart, Line, Point, Series
from simmt.pipeline.report.results import Results, rows_of
from simmt.pipeline.report.table import WINNER, Block, Cell, Column, Row, Scored, Table
from simmt.pipeline.systems.outputs import TRANSLATION, Condition, SystemKey, output_folder

FEWEST_SYSTEMS = 4  # three can be in a metric's order by chance one time in six
SCRIPTED = "scripted"  # begins the name of an assessor that is a program


class Entrant(NamedTuple):
    """A judged system: one seed of one of ours, or else only a name."""

    label: str
    scores: dict[str, float]
    is_yardstick: bool = False
    is_unconstrained: bool = False
    changed: int = 0  # how many of the judged translations the system no longer gives

    def row(self, cells: list[Cell]) -> Row:
        return Row(self.label, cells, self.is_yardstick, is_unconstrained=self.is_unconstrained)


def _changed(results: Results, judged: Judged, name: str, at: Condition) -> int:
    """How many of the texts that were judged as `name`'s are not in that output."""
    if not (texts := judged.texts.get(name)):
        return 0
    model = results.plan.root / paths.evaluation(at.lang) / name
    lines = read_lines(output_folder(model, at.split, at.policy, at.regions) / TRANSLATION)
    segments = (str(line + 1) for line in Selection.load(results.plan.all_splits[at.split]).lines)
    written = dict(zip(segments, lines, strict=True))
    return sum(
        segment not in written
        or wording(spell(written[segment].split(), at.lang, None)) != wording(text)
        for segment, text in texts.items()
    )


def _refuse_misfiled(results: Results, judged: Judged, models: Mapping[str, SystemKey]) -> None:
    """Where a file does not say what it judges, its texts may show that its name is wrong."""
    unchanged = Counter(
        f"{at.split}.{at.policy}"
        for name, system in models.items()
        for at in results.conditions
        if name in judged.texts and at == system.at(judged.lang, at.split, at.policy)
        if name in map(system.model_name, results.seeds_of(at))
        if not _changed(results, judged, name, at)
    )
    for subject, count in unchanged.most_common(1):
        if count > unchanged[judged.path.stem]:
            raise InputError(
                f"The texts in {judged.path} are the translations of {subject}, and not of "
                f"{judged.path.stem}. They belong in {judged.path.with_stem(subject)}."
            )


def _entrants(results: Results, judged: Judged) -> dict[str, Entrant]:
    """By their names in the file, best first."""
    if judged.texts and not judged.names_subject:
        known = (
            (at.system_key, seed) for at in results.conditions for seed in results.seeds_of(at)
        )
        _refuse_misfiled(results, judged, {key.model_name(seed): key for key, seed in known})
    table = results.tables["scores"]
    for column in ("lang", "split", "policy"):
        table = table[table[column] == getattr(judged, column)]
    models: dict[str, tuple[SystemKey, int]] = {}
    scores: dict[str, dict[str, float]] = defaultdict(dict)
    columns = ["system", "features", "seed", "regions", "metric", "value"]
    for name, features, seed, regions, metric, value in rows_of(table, columns):
        model = (system := SystemKey(name, features)).model_name(seed)
        if model in judged.ranking.systems and regions == system.headline_regions:
            models[model], scores[model][metric] = (system, seed), value
    seeds = Counter(system for system, _ in models.values())

    def entrant(name: str) -> Entrant:
        if name not in models:
            return Entrant(name, {})
        system, seed = models[name]
        at = system.at(judged.lang, judged.split, judged.policy)
        if changed := _changed(results, judged, name, at):
            return Entrant(f"{name}, as it was", {}, system in results.yardsticks, changed=changed)
        label = results.label(system) + (f", seed {seed}" if seeds[system] > 1 else "")
        return Entrant(
            label, scores[name], system in results.yardsticks, system in results.unconstrained
        )

    return {name: entrant(name) for name in judged.ranking.systems}


class JudgementTables:
    def __init__(self, results: Results, judged: Judged) -> None:
        self.results, self.lang, self.ranking = results, judged.lang, judged.ranking
        self.split = judged.split
        self.texts, self.entrants = judged.texts, _entrants(results, judged)
        self.name = f"{judged.lang}-{judged.split}-{judged.policy}"
        self.title = f"{results.pair(judged.lang)}, {judged.split}, {judged.policy}"
        self.caution: list[str] = []
        if any(name.startswith(SCRIPTED) for name in self.ranking.assessors):
            self.title += ", scripted"
            self.caution = ["Scripted assessors took part, so this is not what people think."]
        self.scores, self.correlations = self._scores(), self._correlations()
        self.pairs = [self._pairs()] if len(self.entrants) > 1 else []

    @property
    def tables(self) -> list[Table]:
        return [self.scores, *self.pairs, self.correlations] if self.entrants else [self.scores]

    def charts(self) -> list[Chart]:
        """Each point has its system's place in the legend beside it."""
        charts = []
        for metric in self.results.headline_metrics(self.lang):
            heading, lines = self.results.heading(metric, self.lang), []
            for place, (name, score) in enumerate(self._scored_by(metric).items(), start=1):
                z = self.ranking.systems[name].z
                hint = f"z {number(z, 3)} at {heading} {number(score)}"
                series = Series(place - 1, f"{place}. {self.entrants[name].label}", False)
                lines.append(Line(series, [Point(score, z, hint, str(place))]))
            axis = Axis.covering([line.points[0].x for line in lines])
            charts.append(Chart(f"Judgement (z) against {heading}", heading, axis, lines))
        return [chart for chart in charts if chart.lines]

    def _scored_by(self, metric: str) -> dict[str, float]:
        """A yardstick lies so far from the rest that it would decide a correlation alone."""
        competing = ((name, each) for name, each in self.entrants.items() if not each.is_yardstick)
        return {name: each.scores[metric] for name, each in competing if metric in each.scores}

    def _scores(self) -> Table:
        results, metrics = self.results, self.results.headline_metrics(self.lang)
        groups: dict[str, list[Row]] = defaultdict(list)
        for name, entrant in sorted(self.entrants.items(), key=lambda each: each[1].is_yardstick):
            judged, scores = self.ranking.systems[name], entrant.scores
            texts = [number(judged.raw), number(judged.z, 3), f"{judged.n:,}"]
            cells = [*map(Cell, texts)] + [
                Cell(number(scores.get(metric, nan)), scored=Scored(self.lang, self.split, metric))
                for metric in metrics
            ]
            group = YARDSTICKS if entrant.is_yardstick else f"cluster {judged.cluster}"
            groups[group].append(entrant.row(cells))
        for row in next(iter(groups.values()), []):
            row.winner = not row.aside and len(self.entrants) > 1
        checks = self.ranking.assessors.values()
        kept = [check.judgements for check in checks if not check.left_out]
        return Table(
            f"judged-{self.name}",
            f"Judgements on {self.title}",
            f"Judgements used: {sum(kept):,}. Assessors kept: {len(kept)} of {len(checks)}. Raw is "
            "the mean score from 0 to 100, and z the mean once each assessor's scores are "
            f"standardised. Systems in one cluster are tied, and {WINNER} marks the best cluster. "
            "The metrics are the judged seed's, on the whole split.",
            [Column("Judged", heading) for heading in ("Raw", "z", "Segments")]
            + [Column("Metrics", results.heading(metric, self.lang)) for metric in metrics],
            [Block("", rows, group) for group, rows in groups.items()],
            self._remedy(),
            [*self.caution, *self._remarks()],
        )

    def _remedy(self) -> str:
        if not self.entrants:
            return "Collect more judgements."
        if all(each.scores or each.changed for each in self.entrants.values()):
            return ""
        return "In the file, name each system as its folder in `results/evaluation` is named."

    def _remarks(self) -> Iterator[str]:
        if not self.entrants:
            yield "There are too few usable judgements to rank any system."
        yield from remarks_on(self.ranking) if self.ranking.assessors else ()
        for name, each in self.entrants.items():
            if each.changed:
                yield (
                    f"{name} has changed since it was judged: {each.changed:,} of its "
                    f"{len(self.texts[name]):,} judged translations are now different. So its row "
                    "has no metrics, and is in no correlation."
                )
        current = {name: each for name, each in self.entrants.items() if not each.changed}
        if unknown := [name for name, each in current.items() if not each.scores]:
            yield (
                f"No evaluated system here is called {name_some(unknown)}, so those rows have no "
                "metrics."
            )
        if bare := [
            name for name, each in current.items() if each.scores and name not in self.texts
        ]:
            yield (
                f"The file lacks the texts that were judged, so only the names link the judgements "
                f"of {name_some(bare)} to the metrics."
            )

    def _pairs(self) -> Table:
        def rows(names: Iterable[str]) -> list[Row]:
            return [self.entrants[name].row([cell(name, b) for b in order]) for name in names]

        def cell(name: str, other: str) -> Cell:
            p = self.ranking.p[name].get(other)
            return Cell() if p is None else Cell(p_value(p), best=p < SIGNIFICANCE)

        apart = [name for name, each in self.entrants.items() if each.is_yardstick]
        competing = [name for name in self.entrants if name not in apart]
        order = [*competing, *apart]
        return Table(
            f"judged-pairs-{self.name}",
            f"Pairwise tests of the judgements on {self.title}",
            "The p of a one-sided Wilcoxon rank-sum test that the row's system is judged better "
            f"than the column's. It is bold below {SIGNIFICANCE}, except for a yardstick.",
            [
                Column("", each.label, each.is_unconstrained)
                for each in map(self.entrants.__getitem__, order)
            ],
            [Block("", rows(competing)), Block("", rows(apart), YARDSTICKS)],
            notes=self.caution,
        )

    def _correlations(self) -> Table:
        results, lang = self.results, self.lang
        names = {each: results.heading(each, lang) for each in results.quality_metrics(lang)}
        names |= {"invented": "Invented words"} | {
            each: each for each in results.about[lang].plugin_metrics
        }
        rows = []
        left_out: dict[str, list[str]] = defaultdict(list)
        for metric, name in names.items():
            scores = self._scored_by(metric)
            if not scores and metric not in results.headline_metrics(lang):
                continue
            sides = [*scores.values()], [self.ranking.systems[each].z for each in scores]
            if len(scores) < FEWEST_SYSTEMS:
                reason = f"it takes {FEWEST_SYSTEMS} judged systems with a score, not {len(scores)}"
                left_out[reason].append(name)
            elif any(len(set(side)) == 1 for side in sides):
                left_out["every system has the same score or the same judgement"].append(name)
            else:
                (r, p), (rho, _) = pearsonr(*sides), spearmanr(*sides)
                texts = number(r, 2), p_value(p), number(rho, 2), str(len(scores))
                is_lower = results.info(metric, lang).lower_is_better
                rows.append(Row(name + " (lower is better)" * is_lower, [*map(Cell, texts)]))
        reasons = (
            f"There is no correlation for {', '.join(metrics)}, since {reason}."
            for reason, metrics in left_out.items()
        )
        return Table(
            f"judged-metrics-{self.name}",
            f"The metrics' correlation with the judgements on {self.title}",
            "Between the systems' scores and their z, without yardsticks. Where lower is better, a "
            "negative correlation is agreement. With few systems, a high one can be chance.",
            [Column("", heading) for heading in ("Pearson", "p", "Spearman", "Systems")],
            [Block("", rows)],
            notes=[*self.caution, *reasons],
            stub="Metric",
        )
