"""The paper's Tables 1, 2 and 4 to 8, with its figures beside ours where they compare."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from simmt.model.policies import plain_k
from simmt.pipeline.metrics import METRICS
from simmt.pipeline.report.cells import View, number, score_cell, system_row
from simmt.pipeline.report.published import TEST2016, Published, corpus_table, paper
from simmt.pipeline.report.results import FULL, Results, rows_of
from simmt.pipeline.report.table import UNCONSTRAINED, UNEQUAL, Block, Cell, Column, Row, Table
from simmt.pipeline.systems.outputs import DETECTED, GOLD, SystemKey

ORACLE = "gold boxes (oracle)"
GROUNDING = ("grounding", "label_cosine", "label_match")
FIXED_RULES = {
    "random": "a random region",
    "largest": "the largest region",
    "best": "the best region",
}
NEEDS_BOXES = (
    "Needs a test set with boxes from Flickr30k Entities (`align: [entities]` in params.yaml), "
    "and features that have boxes. Imported features have none for the gold boxes."
)
NEEDS_DETECTOR = (
    "Supervision needs features of the gold boxes, which imported features lack, so first get the "
    "photographs and add a detector to features."
)
ADD_SYSTEM = {
    "nmt": "`nmt: {regime: prefix}` to text_systems",
    "mmt": "`mmt: {regions: detected}` to image_systems",
    "mmt-sup": "`mmt-sup: {regions: gold, beta: 1}` to image_systems",
    "mmt-sup-ft": "the parent `mmt` and the recipe `sup-ft: {regions: gold, beta: 1}` to fine_tune",
}


class RowPlan(NamedTuple):
    label: str
    system: SystemKey
    published_as: str  # its row in the paper's table
    regions: str | None = None


class PaperTables:
    def __init__(self, results: Results, published: Published) -> None:
        self.results, self.published = results, published
        # The paper's tables are about simultaneous translation.
        waiting = [policy for policy in results.main_policies if policy != FULL]
        self.policies = waiting or results.main_policies

    def tables(self) -> list[Table]:
        tables = [
            corpus_table(self.results, self.published),
            *(self.regimes(), self.images(), self.supervision(), self.oracle(), self.rivals()),
            *self.grounding(),
        ]
        return [*map(_unconstrained_apart, tables)]

    def regimes(self) -> Table:
        # A bidirectional system has no score under wait-k.
        scored = {c.system for c in self.results.conditions if c.policy in self.policies}
        regime_of = {
            system: self.results.models[system].training["regime"]
            for system in self.results.systems
            if system in self.results.models and not system.sees_images and system.name in scored
        }

        def entries(policy: str) -> list[RowPlan]:
            found, marked = [], self.results.marked_name
            for regime in ("consecutive", policy, "prefix", "multi-path"):
                name = "wait-k" if regime == policy else regime
                systems = [system for system in regime_of if regime_of[system] == regime]
                # The first gets the published figure, so it should be a constrained one.
                systems.sort(key=lambda system: system in self.results.unconstrained)
                found += [
                    RowPlan(f"{regime} training ({marked(system)})", system, "" if index else name)
                    for index, system in enumerate(systems)
                ]
            return found

        caption = "Text-only systems. One trained with wait-k is decoded at its own k."
        table = self._grid("table-2", "Table 2: Training regimes", caption, "regimes", entries)
        waits = (policy for policy in self.policies if plain_k(policy))
        wanted = ["consecutive", *waits, "prefix"]
        if missing := [
            f"`{{regime: {each}}}`" for each in wanted if each not in regime_of.values()
        ]:
            table.remedy = (
                f"In params.yaml, add to text_systems a system each with {', '.join(missing)}."
            )
        return table

    def images(self) -> Table:
        entries = self._entries(self.results.baseline, "nmt", "mmt")
        caption = "The text-only system, and the same with detected regions (mmt)."
        title = "Table 4: Adding images"
        table = self._grid("table-4", title, caption, "systems", lambda _: entries)
        table.remedy = self._to_add("nmt", "mmt")
        return table

    def supervision(self) -> Table:
        names = ("nmt", "mmt", "mmt-ft", "mmt-sup", "mmt-sup-ft")
        entries = self._entries(self.results.baseline, *names)
        caption = (
            "Attention is supervised from its first step (mmt-sup) or in fine-tuning (mmt-sup-ft). "
            "Every image system translates from detected regions."
        )
        if self.results.named("mmt-ft"):
            caption += " The control, mmt-ft, is fine-tuned without supervision."
        title = "Table 5: Supervising attention"
        table = self._grid("table-5", title, caption, "systems", lambda _: entries)
        table.remedy = self._to_add(*ADD_SYSTEM)
        return table

    def oracle(self) -> Table:
        entries = self._oracles("mmt-sup", "mmt-sup-ft")
        caption = (
            "Gold boxes reveal what the unread part of a caption mentions, so these are not "
            "headline scores. The paper's supervised test2016 figures probably used them."
        )
        title = "Table 5, oracle: Translating from gold boxes"
        table = self._grid("table-5-oracle", title, caption, "systems", lambda _: entries, GOLD)
        if not table.blocks:
            table.remedy = (
                self._to_add("mmt-sup", "mmt-sup-ft")
                or "Needs a test set with boxes from Flickr30k Entities."
            )
        return table

    def rivals(self) -> Table:
        results = self.results
        places, columns = self._by_metric(results.headline_metrics)
        external = [system.name for system in results.systems if system not in results.models]
        entries = self._entries(results.baseline, *external, "mmt-sup-ft")
        entries += self._oracles("mmt-sup-ft")

        def theirs(row: str, place: tuple[str, str, str]) -> str:
            return self.published.on_test2016("rivals", row, *place)

        blocks = []
        for policy in self.policies:
            rows = [
                Row(row.partition(" ")[2], [Cell(published=theirs(row, p)) for p in places], True)
                for row in paper()["tables"]["rivals"]["rows"]
                if row.startswith(f"{policy} ") and "et al." in row
            ]
            for entry in entries:
                _, system, name, regions = entry
                row = f"{policy} {name}"
                cells = [
                    score_cell(results, system.at(*p[:2], policy, regions), p[2], theirs(row, p))
                    for p in places
                ]
                if any(cell.text for cell in cells):
                    rows.append(self._row(entry, cells))
            blocks.append(Block(policy, rows).embolden())
        caption = (
            "The system that the paper found best, mmt-sup-ft, beside the baseline and others."
        )
        table = Table("table-6", "Table 6: Other systems", caption, columns, blocks)
        table.remedy = self._to_add("mmt-sup-ft")
        if not table.quotes_paper and not external:
            table.remedy = (
                f"{table.remedy} Published rivals appear on Multi30k's test2016. To compare "
                "translations made elsewhere, put them in "
                "`data/translations/LANG/SYSTEM/SPLIT.POLICY.txt`."
            ).strip()
        if table.quotes_paper and "de" in results.langs:
            table.notes.append("For German at wait-1, the paper's Tables 5 and 6 disagree.")
        return table

    def grounding(self) -> list[Table]:
        gold = Table(
            "table-7",
            "Table 7: Grounding on gold boxes",
            "The percentage of aligned words whose most-attended box has an IoU of 0.5 or more "
            "with one of their own. The last rows show what a fixed rule would score.",
            *self._grounding_grid(GOLD, ["grounding"]),
        )
        detected = Table(
            "table-8",
            "Table 8: Grounding on detected regions",
            "The same percentage among the detector's regions, and how well the label of the "
            "most-attended region agrees with the noun.",
            *self._grounding_grid(DETECTED, GROUNDING),
        )
        lacking = dict.fromkeys(
            f"{METRICS[name].heading}: {text}"
            for about in self.results.about.values()
            for name, text in about.lacking.items()
            if name in GROUNDING
        )
        for table, of_columns in ((gold, []), (detected, [*lacking])):
            remedies = of_columns if table.blocks else [NEEDS_BOXES]
            table.remedy = " ".join(
                [self._to_add("mmt", "mmt-sup", "mmt-sup-ft"), *remedies]
            ).strip()
        return [gold, detected]

    def _grounding_grid(
        self, regions: str, metrics: Sequence[str]
    ) -> tuple[list[Column], list[Block]]:
        results, (places, columns) = self.results, self._by_metric(lambda _: metrics)
        policy = results.main_policies[0]  # attention is the same under every policy

        def cell(system: SystemKey, lang: str, split: str, metric: str) -> Cell:
            theirs = self.published.on_test2016(regions, system.name, lang, split, metric)
            return score_cell(results, system.at(lang, split, policy, regions), metric, theirs)

        rows = (
            system_row(results, s, [cell(s, *p) for p in places]) for s in results.image_systems
        )
        systems = [row for row in rows if any(each.text for each in row.cells)]
        keys = ["features", "regions", "choice", "lang", "split", "metric", "value"]
        found = rows_of(results.tables["yardsticks"], keys)
        scored = {row[:-1]: number(row[-1], METRICS[row[-2]].decimals) for row in found}
        rules = [
            Row(
                f"{label} ({features})" if len(results.feature_sets) > 1 else label,
                [Cell(scored.get((features, regions, choice, *place), "")) for place in places],
                aside=True,
            )
            for features in results.feature_sets
            for choice, label in FIXED_RULES.items()
        ]
        return columns, [Block("", systems).embolden(), Block("", rules)]

    def _by_metric(
        self, metrics: Callable[[str], Sequence[str]]
    ) -> tuple[list[tuple[str, str, str]], list[Column]]:
        """The language, split and metric of each column of Tables 6 to 8, which have one split."""
        results, places, columns = self.results, [], []
        for lang in results.langs:
            papers = (s for s in results.splits(lang) if self.published.split(lang, s) == TEST2016)
            view = View(results, lang, next(papers, results.main_split(lang)))
            places += [(lang, view.split, metric) for metric in metrics(lang)]
            columns += [Column(view.title, view.heading(metric)) for metric in metrics(lang)]
        return places, columns

    def _to_add(self, *names: str) -> str:
        """How to get those of the paper's systems that the workspace lacks."""
        if not (edits := [ADD_SYSTEM[name] for name in names if not self.results.named(name)]):
            return ""
        remedy = f"In params.yaml, add {'; '.join(edits)}."
        seeing = [each for each in self.results.models.values() if each.key.sees_images]
        if not seeing:
            return f"{remedy} Image systems need images and an entry in features."
        is_imported = all(each.extractor_settings.get("detector") == "imported" for each in seeing)
        if is_imported and "regions: gold" in remedy:
            return f"{NEEDS_DETECTOR} {remedy}"
        return remedy

    def _entries(self, *names: str) -> list[RowPlan]:
        return [RowPlan(self.results.label(s), s, s.name) for s in self.results.named(*names)]

    def _oracles(self, *names: str) -> list[RowPlan]:
        entries = self._entries(*names)
        return [each._replace(label=f"{each.label}, {ORACLE}", regions=GOLD) for each in entries]

    def _row(self, entry: RowPlan, cells: list[Cell]) -> Row:
        row = system_row(self.results, entry.system, cells, entry.label)
        return replace(row, aside=entry.regions == GOLD)

    def _grid(
        self,
        name: str,
        title: str,
        caption: str,
        source: str,
        entries: Callable[[str], list[RowPlan]],
        only_with: str | None = None,
    ) -> Table:
        """A block for each policy; a column for each test set that has `only_with` regions."""
        results = self.results
        scored = {(c.lang, c.split) for c in results.conditions if only_with in (None, c.regions)}
        places = [(lang, split) for lang in results.langs for split in results.test_splits(lang)]
        places = [place for place in places if place in scored]

        def cell(entry: RowPlan, policy: str, lang: str, split: str) -> Cell:
            theirs = self.published.meteor(source, f"{policy} {entry.published_as}", lang, split)
            condition = entry.system.at(lang, split, policy, entry.regions)
            return score_cell(results, condition, results.main_metric(lang), theirs)

        blocks = []
        for policy in self.policies:
            rows = [
                self._row(entry, [cell(entry, policy, *p) for p in places])
                for entry in entries(policy)
            ]
            blocks.append(Block(policy, rows).embolden())
        metrics = {lang: results.heading(results.main_metric(lang), lang) for lang in results.langs}
        shared = len(set(metrics.values())) == 1
        columns = [
            Column(results.pair(lang) + ("" if shared else f", {metrics[lang]}"), split)
            for lang, split in places
        ]
        title += f", in {metrics[results.langs[0]]}" if shared else ""
        return Table(name, title, caption, columns, blocks)


def _unconstrained_apart(table: Table) -> Table:
    """The published systems are constrained, so only constrained ones stand beside them."""
    if not (table.quotes_paper and any(row.is_unconstrained for row in table.rows)):
        return table
    blocks = []
    for block in table.blocks:
        constrained, unconstrained = [], []
        for row in block.rows:
            own = replace(row, cells=[replace(cell, best=False) for cell in row.cells])
            if row.is_unconstrained:
                label = f"{row.label.replace(UNCONSTRAINED, '').replace(UNEQUAL, '')}, as published"
                quoted = [Cell(published=cell.published) for cell in row.cells]
                constrained.append(Row(label, quoted, aside=True))
                own.cells = [replace(cell, published="") for cell in own.cells]
                unconstrained.append(own)
            else:
                constrained.append(own)
        blocks.append(replace(block, rows=constrained).embolden())
        blocks.append(Block(block.label, unconstrained, "unconstrained").embolden())
    note = "The published systems are constrained, so unconstrained ones have blocks of their own."
    return replace(table, blocks=blocks, notes=[*table.notes, note])
