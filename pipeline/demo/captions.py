"""A scene's caption in four languages.

At wait-1 each translation runs ahead of the English: the article and adjective agree with a noun
that is still unread, French puts that noun before its colour, and Czech has no article to wait on.
"""

from collections.abc import Callable
from dataclasses import dataclass

from simmt.pipeline.demo.scenes import Thing

MASCULINE, FEMININE, NEUTER = range(3)


@dataclass(frozen=True)
class Language:
    verb: str
    conjunction: str
    subject: Callable[[Thing], str]
    place: Callable[[str, Thing], str]  # from an English relation and the thing that it is to

    def caption(self, things: list[Thing]) -> str:
        first, *others = things
        places = [self.place(first.relation_to(other), other) for other in others]
        sentence = f"{self.subject(first)} {self.verb} {f' {self.conjunction} '.join(places)}."
        return sentence[0].upper() + sentence[1:]


def english_phrase(thing: Thing) -> str:
    return f"a {thing.shape}" if thing.is_vague else f"a {thing.colour} {thing.shape}"


GERMAN_NOUNS = {  # gender, nominative, dative
    "circle": (MASCULINE, "Kreis", "Kreis"),
    "star": (MASCULINE, "Stern", "Stern"),
    "heart": (NEUTER, "Herz", "Herzen"),
    "flower": (FEMININE, "Blume", "Blume"),
    "cross": (NEUTER, "Kreuz", "Kreuz"),
}
GERMAN_COLOURS = {"red": "rot", "green": "grün", "blue": "blau", "yellow": "gelb"}
GERMAN_RELATIONS = {"above": "über", "below": "unter", "next to": "neben"}


def _german_subject(thing: Thing) -> str:
    gender, noun, _ = GERMAN_NOUNS[thing.shape]
    article, ending = (("ein", "er"), ("eine", "e"), ("ein", "es"))[gender]
    return f"{article} {GERMAN_COLOURS[thing.colour]}{ending} {noun}"


def _german_place(relation: str, thing: Thing) -> str:
    gender, _, noun = GERMAN_NOUNS[thing.shape]
    article = "einer" if gender == FEMININE else "einem"
    return f"{GERMAN_RELATIONS[relation]} {article} {GERMAN_COLOURS[thing.colour]}en {noun}"


FRENCH_NOUNS = {
    "circle": (MASCULINE, "cercle"),
    "star": (FEMININE, "étoile"),
    "heart": (MASCULINE, "cœur"),
    "flower": (FEMININE, "fleur"),
    "cross": (FEMININE, "croix"),
}
FRENCH_COLOURS = {
    "red": ("rouge", "rouge"),
    "green": ("vert", "verte"),
    "blue": ("bleu", "bleue"),
    "yellow": ("jaune", "jaune"),
}
FRENCH_RELATIONS = {"above": "au-dessus d'", "below": "sous ", "next to": "à côté d'"}


def _french_phrase(thing: Thing) -> str:
    gender, noun = FRENCH_NOUNS[thing.shape]
    return f"{('un', 'une')[gender]} {noun} {FRENCH_COLOURS[thing.colour][gender]}"


NOMINATIVE, GENITIVE, INSTRUMENTAL = range(3)
CZECH_NOUNS = {
    "circle": (MASCULINE, ("kruh", "kruhu", "kruhem")),
    "star": (FEMININE, ("hvězda", "hvězdy", "hvězdou")),
    "heart": (NEUTER, ("srdce", "srdce", "srdcem")),
    "flower": (FEMININE, ("květina", "květiny", "květinou")),
    "cross": (MASCULINE, ("kříž", "kříže", "křížem")),
}
CZECH_COLOURS = {"red": "červen", "green": "zelen", "blue": "modr", "yellow": "žlut"}
CZECH_ENDINGS = (("ý", "ého", "ým"), ("á", "é", "ou"), ("é", "ého", "ým"))  # [gender][case]
CZECH_RELATIONS = {
    "above": ("nad", INSTRUMENTAL),
    "below": ("pod", INSTRUMENTAL),
    "next to": ("vedle", GENITIVE),
}


def _czech_phrase(thing: Thing, case: int = NOMINATIVE) -> str:
    gender, forms = CZECH_NOUNS[thing.shape]
    return f"{CZECH_COLOURS[thing.colour]}{CZECH_ENDINGS[gender][case]} {forms[case]}"


def _czech_place(relation: str, thing: Thing) -> str:
    preposition, case = CZECH_RELATIONS[relation]
    return f"{preposition} {_czech_phrase(thing, case)}"


LANGUAGES = {
    "en": Language(
        "lies", "and", english_phrase, lambda relation, thing: f"{relation} {english_phrase(thing)}"
    ),
    "de": Language("liegt", "und", _german_subject, _german_place),
    "fr": Language(
        "se trouve",
        "et",
        _french_phrase,
        lambda relation, thing: FRENCH_RELATIONS[relation] + _french_phrase(thing),
    ),
    "cs": Language("leží", "a", _czech_phrase, _czech_place),
}
