"""The few numbers that open the page."""

from collections.abc import Iterator
from typing import NamedTuple

from simmt.pipeline.report.cells import number, p_value, signed
from simmt.pipeline.report.results import SHUFFLED, Comparison, Results, System


class Fact(NamedTuple):
    value: str
    text: str


class Card(NamedTuple):
    title: str
    subtitle: str
    facts: list[Fact]


def card(results: Results, lang: str) -> Card:
    split, policy = results.main_split(lang), results.main_policies[0]
    subtitle = f"{split}, {policy}, {results.metric_name(results.main_metric(lang), lang)}"
    return Card(results.pair(lang), subtitle, list(_facts(results, lang, split, policy)))


def _verdict(test: Comparison) -> str:
    p = p_value(test.p) if p_value(test.p).startswith("<") else f"= {p_value(test.p)}"
    return f"p {p}".replace(" ", "\N{NO-BREAK SPACE}") + (
        "" if test.significant else ", not significant"
    )


def _facts(results: Results, lang: str, split: str, policy: str) -> Iterator[Fact]:
    def scores(systems: list[System], metric: str) -> dict[System, float]:
        means = {each: results.mean(each.at(lang, split, policy), metric) for each in systems}
        return {system: mean.value for system, mean in means.items() if mean}

    metric = results.main_metric(lang)
    for system, value in scores(results.named(results.baseline), metric).items():
        yield Fact(number(value), f"{results.label(system)}, the baseline")
    others = [each for each in results.systems if each.name != results.baseline]
    with_images = scores([each for each in others if each.sees_images], metric)
    if rivals := with_images or scores(others, metric):
        best = max(rivals, key=rivals.__getitem__)
        condition = best.at(lang, split, policy)
        text = f"{results.label(best)}, the best {'with images' if with_images else 'of the rest'}"
        if test := results.test(condition, metric, "baseline"):
            text += f": {signed(test.difference)} ({_verdict(test)})"
        yield Fact(number(rivals[best]), text)
        if test := results.test(condition, metric, SHUFFLED):
            yield Fact(
                signed(-test.difference), f"when it gets the wrong picture ({_verdict(test)})"
            )
    if grounded := scores(results.image_systems, "grounding"):
        best = max(grounded, key=grounded.__getitem__)
        text = f"of aligned words find their region in {results.label(best)}, the best grounded"
        yield Fact(f"{grounded[best]:.0f}%", text)
