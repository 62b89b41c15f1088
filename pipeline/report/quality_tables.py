"""The paper's Tables 2, 4, 5 and 6: translation quality under each policy."""

from collections.abc import Callable
from typing import NamedTuple

from simmt.model.policies import plain_k
from simmt.pipeline.report.cells import score_cell
from simmt.pipeline.report.published import TEST2016, Published, paper
from simmt.pipeline.report.results import FULL, GOLD, Results, System
from simmt.pipeline.report.table import Block, Cell, Column, Row, Table

ORACLE = "gold boxes (oracle)"
ADD_SYSTEM = {
    "nmt": "`nmt: {regime: prefix}` to text_systems",
    "mmt": "`mmt: {regions: detected}` to image_systems",
    "mmt-sup": "`mmt-sup: {regions: gold, beta: 1}` to image_systems",
    "mmt-sup-ft": "the parent `mmt` and the recipe `sup-ft: {regions: gold, beta: 1}` to fine_tune",
}


class Entry(NamedTuple):
    """A row to be."""

    label: str
    system: System
    published_as: str  # its row in the paper's table
    regions: str | None = None


def to_add(results: Results, *names: str) -> str:
    """How to get those of the paper's systems that the workspace lacks."""
    edits = [ADD_SYSTEM[name] for name in names if not results.named(name)]
    if not edits:
        return ""
    images = "" if results.image_systems else " Image systems need images and an entry in features."
    return f"In params.yaml, add {'; '.join(edits)}.{images}"


class QualityTables:
    def __init__(self, results: Results, published: Published) -> None:
        self.results, self.published = results, published
        # The paper's tables are about simultaneous translation.
        waiting = [policy for policy in results.main_policies if policy != FULL]
        self.policies = waiting or results.main_policies

    def regimes(self) -> Table:
        # A bidirectional system has no score under wait-k.
        scored = {c.system for c in self.results.conditions if c.policy in self.policies}
        regime_of = {
            system: self.results.models[system]["training"]["regime"]
            for system in self.results.systems
            if system in self.results.models and not system.sees_images and system.name in scored
        }

        def entries(policy: str) -> list[Entry]:
            found, marked = [], self.results.marked_name
            for regime in ("consecutive", policy, "prefix", "multi-path"):
                name = "wait-k" if regime == policy else regime
                systems = [system for system in regime_of if regime_of[system] == regime]
                # The first gets the published figure, so it should be a constrained one.
                systems.sort(key=lambda system: system in self.results.unconstrained)
                found += [
                    Entry(f"{regime} training ({marked(system)})", system, "" if index else name)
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
        table.remedy = to_add(self.results, "nmt", "mmt")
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
        table.remedy = to_add(self.results, *ADD_SYSTEM)
        return table

    def oracle(self) -> Table:
        entries = [
            entry._replace(label=f"{entry.label}, {ORACLE}", regions=GOLD)
            for entry in self._entries("mmt-sup", "mmt-sup-ft")
        ]
        caption = (
            "Gold boxes reveal what the unread part of a caption mentions, so these are not "
            "headline scores. The paper's supervised test2016 figures probably used them."
        )
        title = "Table 5, oracle: Translating from gold boxes"
        table = self._grid("table-5-oracle", title, caption, "systems", lambda _: entries, GOLD)
        if not table.blocks:
            table.remedy = (
                to_add(self.results, "mmt-sup", "mmt-sup-ft")
                or "Needs a test set with boxes from Flickr30k Entities."
            )
        return table

    def rivals(self) -> Table:
        results = self.results
        places = [
            (lang, self.split_for_paper(lang), metric)
            for lang in results.langs
            for metric in results.headline_metrics(lang)
        ]
        outside = [system.name for system in results.systems if system not in results.models]
        entries = self._entries(results.baseline, *outside, "mmt-sup-ft")
        entries += [
            entry._replace(label=f"{entry.label}, {ORACLE}", regions=GOLD)
            for entry in self._entries("mmt-sup-ft")
        ]

        def theirs(row: str, place: tuple[str, str, str]) -> str:
            return self.published.on_test2016("rivals", row, *place)

        blocks = []
        for policy in self.policies:
            rows = [
                Row(row.partition(" ")[2], [Cell(published=theirs(row, p)) for p in places], True)
                for row in paper()["tables"]["rivals"]["rows"]
                if row.startswith(f"{policy} ") and "et al." in row
            ]
            for label, system, name, regions in entries:
                row = f"{policy} {name}"
                cells = [
                    score_cell(results, system.at(*p[:2], policy, regions), p[2], theirs(row, p))
                    for p in places
                ]
                if any(cell.text for cell in cells):
                    rows.append(Row(label, cells, aside=regions == GOLD))
            blocks.append(Block(policy, rows).embolden())
        columns = [
            Column(f"{results.pair(lang)}, {split}", results.metric_name(metric, lang))
            for lang, split, metric in places
        ]
        caption = (
            "The system that the paper found best, mmt-sup-ft, beside the baseline and others."
        )
        table = Table("table-6", "Table 6: Other systems", caption, columns, blocks)
        table.remedy = to_add(results, "mmt-sup-ft")
        if not table.quotes_paper and not outside:
            table.notes.append(
                "Published rivals appear on Multi30k's test2016. To compare translations made "
                "elsewhere, put them in `data/translations/LANG/SYSTEM/SPLIT.POLICY.txt`."
            )
        if table.quotes_paper and "de" in results.langs:
            table.notes.append("For German at wait-1, the paper's Tables 5 and 6 disagree.")
        return table

    def split_for_paper(self, lang: str) -> str:
        """Tables 6 to 8 have one split a language."""
        splits = (s for s in self.results.splits(lang) if self.published.split(lang, s) == TEST2016)
        return next(splits, self.results.main_split(lang))

    def _entries(self, *names: str) -> list[Entry]:
        return [Entry(self.results.label(s), s, s.name) for s in self.results.named(*names)]

    def _grid(
        self,
        name: str,
        title: str,
        caption: str,
        source: str,
        entries: Callable[[str], list[Entry]],
        only_with: str | None = None,
    ) -> Table:
        """A block for each policy; a column for each test set that has `only_with` regions."""
        results = self.results
        scored = {(c.lang, c.split) for c in results.conditions if only_with in (None, c.regions)}
        places = [(lang, split) for lang in results.langs for split in results.test_splits(lang)]
        places = [place for place in places if place in scored]

        def cell(entry: Entry, policy: str, lang: str, split: str) -> Cell:
            theirs = self.published.meteor(source, f"{policy} {entry.published_as}", lang, split)
            condition = entry.system.at(lang, split, policy, entry.regions)
            return score_cell(results, condition, results.main_metric(lang), theirs)

        blocks = []
        for policy in self.policies:
            rows = [
                Row(entry.label, [cell(entry, policy, *p) for p in places], entry.regions == GOLD)
                for entry in entries(policy)
            ]
            blocks.append(Block(policy, rows).embolden())
        metrics = {
            lang: results.metric_name(results.main_metric(lang), lang) for lang in results.langs
        }
        shared = len(set(metrics.values())) == 1
        columns = [
            Column(results.pair(lang) + ("" if shared else f", {metrics[lang]}"), split)
            for lang, split in places
        ]
        title += f", in {metrics[results.langs[0]]}" if shared else ""
        return Table(name, title, caption, columns, blocks)
