"""The paper's claims: which networks test each, and what their scores say.

Networks are known by the records of their training, and are compared only if those differ in
nothing but what the claim is about, and perhaps in their steps. No score decides which are chosen.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import filterfalse, product
from typing import Any, NamedTuple

import numpy as np

from simmt.features.settings import reads_text
from simmt.model.config import FUSION_TRAITS
from simmt.pipeline.evaluation.about import AboutModel, Finding, Side
from simmt.pipeline.evaluation.scoreboard import Scoreboard
from simmt.pipeline.metrics import ranking_metric
from simmt.pipeline.metrics.means import MeanOf
from simmt.pipeline.metrics.metric import Floats
from simmt.pipeline.metrics.significance import SIGNIFICANCE, Formula, paired_effect
from simmt.pipeline.plan.data import is_val
from simmt.pipeline.systems.outputs import SystemKey

WAITS = ("wait-1", "wait-2", "wait-3")  # the paper's policies
FEWEST_SENTENCES = 30  # for a verdict; a bootstrap of fewer gives too narrow an interval
# What may differ in any comparison: the outcome and the steps.
IGNORED = {"best", "work_key", "planned_steps", "steps", "epochs", "minutes"}
# What goes with each thing that a claim is about.
REGIME = {"regime", "validate_on"}
PICTURE = {"features", "feature_width", "fusion", "fusion_options", "fusion_lr"}
SUPERVISION = {"regions", "alpha", "beta"}
SCHEDULE = {"schedule", "lr", "fusion_lr", "warmup_steps", "warmup_share"}
FINE_TUNING = SCHEDULE | {"parent", "validate_every", "patience"}


@dataclass(frozen=True)
class Trained:
    """A system's networks."""

    seeds: Sequence[AboutModel]

    @property
    def first(self) -> AboutModel:
        return self.seeds[0]

    @cached_property
    def traits(self) -> dict[str, Any]:
        """Any key that the records gain counts as a difference, until a claim allows it."""
        model = self.first
        found = model.network | model.training | model.training.get("params", {})
        found |= {"features": model.features, "seed": [m.training.get("seed") for m in self.seeds]}
        usual = "recompute" if self.regime in ("consecutive", "prefix") else "cache"
        found["history"] = None if found.get("history") == usual else found.get("history")
        return {key: value for key, value in found.items() if key not in {*IGNORED, "params"}}

    def is_like(self, other: "Trained", but_for: set[str]) -> bool:
        keys = {*self.traits, *other.traits} - but_for
        return all(self.traits.get(key) == other.traits.get(key) for key in keys)

    @property
    def regime(self) -> str:
        return str(self.first.training.get("regime"))

    @property
    def sees_images(self) -> bool:
        return self.first.key.sees_images

    @property
    def is_supervised(self) -> bool:
        """Other fusions' beta weighs a loss that is not on attention."""
        fusion = FUSION_TRAITS.get(self.traits.get("fusion", ""))
        return bool(self.traits.get("beta") and fusion and fusion.attends)

    @property
    def departures(self) -> int:
        """In how many ways it is not what the paper would have trained."""
        found = [self.regime != "prefix", bool(self.first.extra_text)]
        found.append(reads_text(self.first.provenance))
        found.append(self.traits.get("fusion") not in ("none", "cross-modal"))
        found.append(self.is_supervised != (self.traits.get("regions") == "gold"))
        return sum(found)


class Pair(NamedTuple):
    """The claim says that `ours` is the better."""

    ours: Trained
    theirs: Trained
    published_as: tuple[str, str]
    policies: Sequence[str] = WAITS

    @property
    def has_equal_steps(self) -> bool:
        return [m.steps for m in self.ours.seeds] == [m.steps for m in self.theirs.seeds]


# Each gives the ways to test a claim. A way is one pair, or for wait-k training one for each k.
Ways = Iterator[list[Pair]]


def _regimes(systems: Sequence[Trained], regimes: Mapping[str, Sequence[str]], row: str) -> Ways:
    """`regimes` has the policies under which each is compared."""
    for ours in (each for each in systems if each.regime == "prefix" and not each.sees_images):
        pairs: dict[str, Pair] = {}
        for theirs in systems:
            if theirs.regime in regimes and ours.is_like(theirs, REGIME):
                pair = Pair(ours, theirs, ("prefix", row), regimes[theirs.regime])
                earlier = pairs.setdefault(theirs.regime, pair)
                if pair.has_equal_steps and not earlier.has_equal_steps:
                    pairs[theirs.regime] = pair
        yield [pairs[regime] for regime in sorted(pairs)]


def _against_consecutive(systems: Sequence[Trained]) -> Ways:
    return _regimes(systems, {"consecutive": WAITS}, "consecutive")


def _against_wait_k(systems: Sequence[Trained]) -> Ways:
    return _regimes(systems, {wait: [wait] for wait in WAITS}, "wait-k")


def _against_text(systems: Sequence[Trained]) -> Ways:
    for ours, theirs in product(systems, systems):
        sees_more = ours.sees_images and not theirs.sees_images
        # The features may be what makes it unconstrained. Any further text is a trait of its own.
        if sees_more and ours.is_like(theirs, PICTURE | {"unconstrained"}):
            yield [Pair(ours, theirs, ("mmt", "nmt"))]


def _against_unsupervised(systems: Sequence[Trained]) -> Ways:
    """Fine-tunings come first, as the paper's best system is one."""
    for ours in sorted(systems, key=lambda each: _parent(each, systems) is None):
        row = "mmt-sup-ft" if _parent(ours, systems) else "mmt-sup"
        for theirs in systems if ours.is_supervised else ():
            if not theirs.is_supervised and ours.is_like(theirs, SUPERVISION):
                yield [Pair(ours, theirs, (row, "mmt"))]


def _against_scratch(systems: Sequence[Trained]) -> Ways:
    """`theirs` is the parent of `ours`, but supervised as `ours` is from its first step."""
    for ours, theirs in product(systems, systems):
        parent = _parent(ours, systems)
        if not (ours.is_supervised and parent and not parent.is_supervised):
            continue
        if ours.is_like(theirs, FINE_TUNING) and theirs.is_like(parent, SUPERVISION):
            yield [Pair(ours, theirs, ("mmt-sup-ft", "mmt-sup"))]


def _parent(system: Trained, systems: Sequence[Trained]) -> Trained | None:
    """The image system of which it is a fine-tuning."""
    record = system.traits.get("parent")
    return next((s for s in systems if s.sees_images and s.first.training == record), None)


# The effects. Each takes the two sides' scores, as [..., policies].


def _mean_gain(ours: Floats, theirs: Floats) -> Floats:
    return np.asarray((ours - theirs).mean(axis=-1))


def _early_gain(ours: Floats, theirs: Floats) -> Floats:
    """A loss at the largest k counts as 0, or a picture that only harms could seem to help."""
    gains = ours - theirs
    return np.asarray(gains[..., 0] - np.maximum(gains[..., -1], 0))


def _relative_gain(ours: Floats, theirs: Floats) -> Floats:
    """In percent. An accuracy under 1 % counts as that, so nothing is divided by 0."""
    return np.asarray(100 * (ours - theirs)[..., 0] / np.maximum(theirs[..., 0], 1))


@dataclass(frozen=True)
class Claim:
    ways: Callable[[Sequence[Trained]], Ways]
    effect: Callable[[Floats, Floats], Floats] = _mean_gain
    threshold: float = 0  # which the effect is claimed to pass
    metric: str | None = None  # by default Meteor, or BLEU in a language without it
    policies: Sequence[str] = WAITS  # of which it takes those that were scored
    fewest_policies: int = 1
    lang: str | None = None  # if it is about only one

    def verdict(self, found: Finding) -> str:
        effect = found.effect
        if effect.p >= SIGNIFICANCE or found.sentences < FEWEST_SENTENCES:
            return "undecided"
        return "holds" if effect.low + effect.high > 2 * self.threshold else "fails"


CLAIMS = {
    "prefix-beats-consecutive": Claim(_against_consecutive),
    "prefix-beats-wait-k": Claim(_against_wait_k),
    "picture-helps": Claim(_against_text),
    "picture-helps-most-at-small-k": Claim(_against_text, _early_gain, fewest_policies=2),
    "supervision-helps": Claim(_against_unsupervised),
    "fine-tuning-beats-scratch": Claim(_against_scratch),
    "supervision-raises-grounding": Claim(_against_unsupervised, metric="grounding"),
    "picture-raises-first-word": Claim(
        _against_text, _relative_gain, 25, "prefix1", policies=["wait-1"], lang="cs"
    ),
}


def findings(
    board: Scoreboard,
    lang: str,
    models: Iterable[AboutModel],
    pictured: Mapping[tuple[str, str], Sequence[bool]],
) -> list[Finding]:
    """`pictured` says, by feature set and split, which sentences have a picture."""
    seeds: dict[SystemKey, list[AboutModel]] = defaultdict(list)
    for model in models:
        if not (model.mask or model.describes or model.sees_noise):
            seeds[model.key].append(model)
    systems, judge = [*map(Trained, seeds.values())], _Judge(board, lang, pictured)
    found = (judge.finding(name, claim, systems) for name, claim in CLAIMS.items())
    return [each for each in found if each]


@dataclass(frozen=True)
class _Judge:
    board: Scoreboard
    lang: str
    pictured: Mapping[tuple[str, str], Sequence[bool]]

    def finding(self, name: str, claim: Claim, systems: Sequence[Trained]) -> Finding | None:
        """On the first test set that allows it, but never on val, which chose the checkpoints."""
        if claim.lang not in (None, self.lang):
            return None
        ways = [*filter(None, claim.ways(systems))]
        for split in filterfalse(is_val, self.board.references):
            for way in sorted(ways, key=partial(self._place, split)):
                if found := self._measure(name, claim, way, split):
                    return found
        return None

    def _place(self, split: str, way: list[Pair]) -> tuple[bool, int, int]:
        """Equal steps go first, then more pictures, and then the likeness to the paper."""
        ours = way[0].ours
        pictures = sum(self.pictured.get((ours.first.features, split), ()))
        return not all(pair.has_equal_steps for pair in way), -pictures, ours.departures

    def _measure(self, name: str, claim: Claim, way: list[Pair], split: str) -> Finding | None:
        by_name = {each.name: each for each in self.board.metrics}
        metric: Formula = MeanOf(claim.metric) if claim.metric else by_name[ranking_metric(by_name)]

        def statistics(side: Side) -> list[Floats]:
            return self.board.statistics(side.system.at(self.lang, split, side.policy), metric)

        ours, theirs, has_equal_steps = [], [], True
        for pair in way:
            for policy in (each for each in pair.policies if each in claim.policies):
                one = Side(pair.ours.first.key, policy, pair.published_as[0])
                other = Side(pair.theirs.first.key, policy, pair.published_as[1])
                if statistics(one) and statistics(other):
                    ours.append(one)
                    theirs.append(other)
                    has_equal_steps &= pair.has_equal_steps
        if (count := len(ours)) < claim.fewest_policies:
            return None
        stacked = np.stack([statistics(side) for side in ours + theirs], axis=1)
        if rows := self.pictured.get((ours[0].system.features, split)):
            stacked = stacked[:, :, np.array(rows)]  # the others would only dilute the effect
        return Finding(
            claim=name,
            ours=ours,
            theirs=theirs,
            split=split,
            metric=metric.name,
            sentences=stacked.shape[2],
            seeds=len(stacked),
            has_equal_steps=has_equal_steps,
            effect=paired_effect(
                metric,
                stacked,
                lambda scores: claim.effect(scores[..., :count], scores[..., count:]),
                claim.threshold,
            ),
        )
