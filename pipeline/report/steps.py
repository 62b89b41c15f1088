"""Which networks of a task cannot be compared at equal training steps."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping

from simmt.pipeline.evaluation.about import AboutEvaluation
from simmt.pipeline.report.table import UNEQUAL
from simmt.pipeline.systems.outputs import SystemKey

Counts = tuple[int, ...]  # the different ones among a system's seeds


class Steps:
    """Of two systems whose steps differ, at least one is `unequal`.

    The standard in each language is the baseline's steps, or else the commonest.
    """

    def __init__(
        self, about: Mapping[str, AboutEvaluation], systems: Collection[SystemKey], baseline: str
    ) -> None:
        self.unequal: set[SystemKey] = set()
        self._by_lang: dict[str, dict[SystemKey, Counts]] = {}  # only where they differ
        for lang, each in about.items():
            counts: dict[SystemKey, Counts] = {}
            for model in each.models.values():
                if model.key in systems and model.steps:
                    counts[model.key] = (*sorted({*counts.get(model.key, ()), model.steps}),)
            if len(usual := Counter(counts.values())) > 1:
                of_baseline = (own for system, own in counts.items() if system.name == baseline)
                standard = next(of_baseline, usual.most_common(1)[0][0])
                self.unequal |= {system for system, own in counts.items() if own != standard}
                self._by_lang[lang] = counts

    def note(self, label: Callable[[SystemKey], str]) -> str:
        sentences = [
            f"{UNEQUAL} marks a system that was given other training steps than the unmarked "
            "networks, counting those of its start. A difference may come from the steps alone."
        ]
        for lang, counts in self._by_lang.items():
            names = defaultdict(list)
            for system, own in counts.items():
                names[own].append(label(system))
            groups = (
                f"{' or '.join(f'{count:,}' for count in own)} for {', '.join(names[own])}"
                for own in sorted(names)
            )
            sentences.append(f"Steps in {lang}: {'; '.join(groups)}.")
        return " ".join(sentences)
