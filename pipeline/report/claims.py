"""The table of the paper's claims, with a verdict on each for every language."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simmt.pipeline.evaluation.about import Finding, Side
from simmt.pipeline.evaluation.claims import CLAIMS, FEWEST_SENTENCES
from simmt.pipeline.report.cells import p_value, signed
from simmt.pipeline.report.exports import table_files
from simmt.pipeline.report.published import TEST2016, Published
from simmt.pipeline.report.results import Results
from simmt.pipeline.report.table import (
    UNCONSTRAINED,
    UNEQUAL,
    Block,
    Cell,
    Column,
    Row,
    Scored,
    Table,
    escape_csv,
)
from simmt.pipeline.systems.outputs import DETECTED


class Wording(NamedTuple):
    claim: str
    needs: str
    effect: str = "Gain in {metric} at {policies}"


REGIMES = "text-only systems with the regimes `prefix` and "
PICTURE = "an unsupervised image system and a text-only one"
SUPERVISION = "an image system with `beta: 1` and one without"
WORDING = {
    "prefix-beats-consecutive": Wording(
        "Prefix training beats consecutive training", f"{REGIMES}`consecutive`"
    ),
    "prefix-beats-wait-k": Wording("Prefix training beats wait-k training", f"{REGIMES}`wait-1`"),
    "picture-helps": Wording("The picture helps", PICTURE),
    "picture-helps-most-at-small-k": Wording(
        "The picture helps most at a small k",
        f"{PICTURE}, under two of wait-1, wait-2 and wait-3",
        "Gain in {metric} at {first}, less any gain at {last}",
    ),
    "supervision-helps": Wording("Supervision helps", SUPERVISION),
    "fine-tuning-beats-scratch": Wording(
        "Fine-tuning beats supervision from scratch",
        "a supervised image system, and a fine-tuning with the same `regions` and `beta`",
    ),
    "supervision-raises-grounding": Wording(
        "Supervision raises grounding", SUPERVISION, "Gain in grounding on detected regions"
    ),
    "picture-raises-first-word": Wording(
        "The picture raises first-word accuracy by a quarter",
        f"{PICTURE}, under wait-1",
        "Relative gain in percent at {policies}, tested against 25",
    ),
}
ONE_SEED = "one seed"  # it stands beside the verdict, which is often quoted without the notes
CAPTION = (
    "A claim holds if its whole interval bears it out, fails if the whole interval contradicts it, "
    "and is otherwise undecided. A gain at several k is their mean. The systems of a row differ in "
    "no other setting, and those that see pictures are scored on the sentences that have one."
)


class Claims:
    def __init__(self, results: Results, published: Published) -> None:
        self.results, self.published = results, published
        self.found = {lang: results.about[lang].claims or [] for lang in results.langs}
        blocks = [
            Block("", [self._row(lang, each) for each in found], results.pair(lang))
            for lang, found in self.found.items()
        ]
        columns = [Column("", name) for name in ("Verdict", "Effect", "95 % interval", "p")]
        self.table = Table("claims", "The paper's claims", CAPTION, columns, blocks, stub="Claim")
        self.table.remedy, self.table.notes = self._remedy(), self._notes()

    def files(self, caveats: Sequence[str]) -> dict[str, str]:
        """On paper the rows' descriptions would fill pages, so there each becomes one note."""
        pairs, blocks = defaultdict(list), []
        for block in self.table.blocks:
            for row in block.rows:
                pairs[row.label, row.description].append(block.group)
            blocks.append(replace(block, rows=[replace(row, description="") for row in block.rows]))
        notes = [f"{claim} ({', '.join(own)}): {text}" for (claim, text), own in pairs.items()]
        table = replace(self.table, blocks=blocks, notes=notes + self.table.notes)
        return table_files(self.results, table, caveats) | {"csv": self._csv()}

    def _csv(self) -> str:
        """The columns never change, so a claim's name carries its marks."""
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["claim", "lang", "effect", "low", "high", "p", "verdict"])
        for lang, found in self.found.items():
            for each in found:
                name = each.claim + self._marks(each) + f" ({ONE_SEED})" * (each.seeds == 1)
                name += " (synthetic)" * self.results.synthetic
                numbers = (f"{value:z.4f}" for value in each.effect)
                verdict = CLAIMS[each.claim].verdict(each)
                writer.writerow([name, escape_csv(lang), *numbers, verdict])
        return text.getvalue()

    def _row(self, lang: str, found: Finding) -> Row:
        effect, marks = found.effect, self._marks(found)
        verdict = CLAIMS[found.claim].verdict(found)
        scored = Scored(lang, found.split, found.metric)
        cells = [
            Cell(verdict, best=verdict != "undecided", remark=ONE_SEED * (found.seeds == 1)),
            Cell(signed(effect.value, 2), published=self._published(lang, found), scored=scored),
            Cell(f"{effect.low:+.2f} to {effect.high:+.2f}"),  # even a tiny bound keeps its sign
            Cell(p_value(effect.p)),
        ]
        return Row(
            WORDING[found.claim].claim + marks,
            cells,
            description=self._description(lang, found),
            is_unconstrained=UNCONSTRAINED in marks,
        )

    def _marks(self, found: Finding) -> str:
        systems = {side.system for side in found.ours + found.theirs}
        marks = UNCONSTRAINED * bool(systems & self.results.unconstrained)
        return marks + UNEQUAL * (not found.has_equal_steps)

    def _description(self, lang: str, found: Finding) -> str:
        policies = [side.policy for side in found.ours]
        effect = WORDING[found.claim].effect.format(
            metric=self.results.heading(found.metric, lang),
            policies=", ".join(policies),
            first=policies[0],
            last=policies[-1],
        )
        # The row's own mark says whether these have equal steps.
        ours, theirs = (
            ", ".join(dict.fromkeys(self.results.label(side.system) for side in sides))
            for sides in (found.ours, found.theirs)
        )
        systems = f"{ours} against {theirs}".replace(UNEQUAL, "")
        return f"{effect}; {systems}; {found.sentences:,} sentences of {found.split}."

    def _published(self, lang: str, found: Finding) -> str:
        """The same effect, from the paper's tables."""
        claim, published, split = CLAIMS[found.claim], self.published, found.split
        if found.metric == "prefix1":  # the paper has only a chart, and this number in its text
            return signed(claim.threshold, 0) if published.split(lang, split) == TEST2016 else ""

        def figure(side: Side) -> str:
            if found.metric == "grounding":
                return published.on_test2016(DETECTED, side.published_as, lang, split, "grounding")
            table = "regimes" if found.ours[0].published_as == "prefix" else "systems"
            return published.meteor(table, f"{side.policy} {side.published_as}", lang, split)

        figures = [[*map(figure, sides)] for sides in (found.ours, found.theirs)]
        if not all(map(all, figures)):
            return ""
        return signed(float(claim.effect(*np.array(figures, dtype=float))))

    def _notes(self) -> list[str]:
        found = [each for of_lang in self.found.values() for each in of_lang]
        if not found:
            return []
        notes = [
            "With one seed, an interval covers only the choice of sentences. The verdict is then "
            "about these models, and another seed may give another."
            if any(each.seeds == 1 for each in found)
            else "An interval covers the choice of both sentences and seeds."
        ]
        notes[0] += " No p is corrected for the number of claims."
        if not all(each.has_equal_steps for each in found):
            notes.insert(0, f"A claim has {UNEQUAL} if its own systems differ in their steps.")
        if any(each.sentences < FEWEST_SENTENCES for each in found):
            notes.append(f"On fewer than {FEWEST_SENTENCES} sentences, a claim stays undecided.")
        notes += dict.fromkeys(note for each in found for note in self._other_causes(each))
        if self.table.quotes_paper:
            notes.append(
                "The paper's effects are worked out from its Tables 2, 5 and 8, where no "
                "fine-tuning has a control. Its 25 % is that of its supervised fine-tuning."
            )
        return notes

    def _other_causes(self, found: Finding) -> Iterator[str]:
        """What may decide a verdict in place of the thing that its claim is about."""
        ours, theirs = (
            self.results.models[sides[0].system].training for sides in (found.ours, found.theirs)
        )
        if ours["params"]["steps"] or ours["params"]["minutes"]:
            yield (
                "These trainings had a fixed length, while the paper's went on until they stopped "
                "improving. A claim may fail here only because its effect comes late."
            )
            if ours["regime"] != theirs["regime"]:
                yield "In as many steps, prefix training sees about a quarter fewer words."
            if ours.get("parent") and not theirs.get("parent"):
                yield "A fine-tuning has a schedule of its own, which may cost it or help it."
        if ours.get("regions") == "gold" != theirs.get("regions"):
            yield (
                "Supervised systems trained on gold boxes, and their controls on the detected "
                "regions that both are scored with. A loss may come from that change of regions."
            )

    def _remedy(self) -> str:
        if any(self.results.about[lang].claims is None for lang in self.found):
            return "An earlier release made these scores. Run `dvc repro` to test the claims."
        lacking = {
            name: f"“{WORDING[name].claim}” needs {WORDING[name].needs}."
            for lang, found in self.found.items()
            for name, claim in CLAIMS.items()
            if claim.lang in (None, lang) and name not in (each.claim for each in found)
        }
        if not lacking:
            return ""
        rule = "They must be alike in all other settings, and be scored on a test set."
        return " ".join([*lacking.values(), rule])
