"""Finding, reading and ranking files of judgements: our exports, plain CSV or Appraise's."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from simmt.common.errors import InputError, name_some
from simmt.model.policies import is_fixed
from simmt.pipeline.corpus.image_files import CLUTTER
from simmt.pipeline.evaluation.judgement_table import (
    APPRAISE_KINDS,
    LEFT_OUT_COLUMN,
    REQUIRED,
    VERSION_COLUMN,
    TableRow,
    read_rows,
)
from simmt.pipeline.metrics.direct_assessment import (
    HIGHEST_SCORE,
    LOWEST_SCORE,
    ItemKind,
    Judgement,
    Ranking,
    rank,
)
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.plan.data import is_train

FORMAT_VERSION = 1  # of a campaign's export
# A spreadsheet runs a cell that starts with one of these as a formula, unless ' comes before it.
ESCAPED_STARTS = ("=", "+", "-", "@", "'")
KINDS = {kind.value: kind for kind in ItemKind} | {
    name.casefold(): kind for name, kind in zip(APPRAISE_KINDS, ItemKind, strict=True)
}
NUMBER = re.compile(r"\+?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")
NUMBERED_ASSESSOR = re.compile(r"assessor-\d+")  # a campaign's names, unless it is given some
EXPORT_NAME = re.compile(r"[\w-]+\.(?:full|wait-[\w-]+)\.csv")
TRUE, FALSE = ("true", "yes", "1"), ("false", "no", "0", "")
# What Appraise adds to a document's id: for filling up a batch, and for a degraded copy.
FILLER, DEGRADED = re.compile("#(?:incomplete|dup)"), re.compile(r"#bad\d*")

Reader = Callable[[Path], Iterable[TableRow]]


class Entry(NamedTuple):
    """A judgement, with what its row says of the thing judged. What it does not say is blank."""

    judgement: Judgement
    pair: str
    replaces: object = None  # a later row with the same value holds a correction
    filed_as: str = ""  # the SPLIT.POLICY of its file's name
    # Only a campaign and its export have the rest.
    lang: str = ""
    subject: str = ""  # SPLIT.POLICY
    text: str | None = None

    @property
    def campaign(self) -> str:
        return self.judgement.campaign


@dataclass(frozen=True)
class Judged:
    """The ranking of one file of a workspace, which has no system if judgements are too few."""

    path: Path
    lang: str
    split: str
    policy: str
    ranking: Ranking
    texts: Mapping[str, Mapping[str, str]]  # those that are known, by system and then by segment
    names_subject: bool  # the exports of 0.2.0 lack their split and policy


def judgements_path(lang: str, split: str, policy: str) -> Path:
    """Where a workspace keeps judgements, relative to its folder."""
    return paths.JUDGEMENTS / lang / f"{split}.{policy}.csv"


def judgement_files(root: Path) -> list[Path]:
    """Whatever lies where judgements belong, so that a misnamed file is not passed over."""
    folder = root / paths.JUDGEMENTS
    loose = (path for path in folder.glob("[!.]*") if not path.is_dir())
    found = sorted([*loose, *folder.glob("[!.]*/[!.]*")])
    return [path for path in found if not CLUTTER.fullmatch(path.name)]


def read_judged(plan: Plan, path: Path) -> Judged:
    lang, (split, _, policy) = path.parent.name, path.stem.partition(".")
    langs, splits = plan.params.langs, [name for name in plan.all_splits if not is_train(name)]
    policies = [*plan.params.evaluate.policies, *plan.params.evaluate.own_policies]
    is_policy = policy in policies or is_fixed(policy)
    is_in_place = path.is_file() and path == plan.root / judgements_path(lang, split, policy)
    if not (is_in_place and lang in langs and split in splits and is_policy):
        raise InputError(
            f"Cannot tell what {path} judges. Move it away, or name it "
            f"{judgements_path('LANG', 'SPLIT', 'POLICY')}, with a language among "
            f"{', '.join(langs)}, a split among {', '.join(splits)} and a policy such as "
            f"{policies[0]}."
        )
    entries = _read_entries([path])
    for each in entries:
        if each.lang not in ("", lang):
            raise InputError(f"{path} judges translations into {each.lang}. Move it out of {lang}.")
        if each.subject not in ("", path.stem):
            raise InputError(
                f"{path} has judgements of {each.subject}, and not of {path.stem}. They belong in "
                f"{path.with_stem(each.subject)}."
            )
    _refuse_other_texts(entries, [path], "Keep only one campaign's rows there.")
    texts: dict[str, dict[str, str]] = defaultdict(dict)
    for _, system, segment, text in _judged_texts(entries):
        texts[system][segment] = text
    names_subject = any(each.subject for each in entries)
    return Judged(path, lang, split, policy, rank(_judgements(entries)), dict(texts), names_subject)


def rank_files(
    *files: Path,
    pair: str | None = None,
    uses_controls: bool = True,
    by_campaign: bool = False,
    read: Reader = read_rows,
) -> Ranking:
    """The ranking of all the files' judgements together. It has at least one system."""
    if not (entries := _read_entries(files, pair, read)):
        raise InputError(f"There are no judgements in {_listed(files)}. Collect some first.")
    if by_campaign:
        entries = [*map(_named_by_campaign, entries)]
    else:
        remedy = "Rank each by itself, or add --by-campaign to give each campaign its own rows."
        # A campaign's own word outweighs the name of any export of it.
        stated = {each.campaign: each.subject for each in entries if each.subject}
        subjects = {stated.get(each.campaign, each.filed_as) for each in entries} - {""}
        if len(subjects) > 1:
            raise InputError(
                f"The judgements in {_listed(files)} are of several splits or policies: "
                f"{name_some(sorted(subjects))}. {remedy}"
            )
        _refuse_other_texts(entries, files, remedy)
    ranking = rank(_judgements(entries), uses_controls)
    if not ranking.systems:
        reasons = [f"{name} ({check.left_out})" for name, check in ranking.assessors.items()]
        raise InputError(
            f"Nothing in {_listed(files)} can be ranked, since every assessor is left out: "
            f"{name_some(reasons)}. Collect more judgements."
        )
    return ranking


def wording(text: str) -> str:
    """What makes two texts the same translation. Case and punctuation depend on who spelt it."""
    letters = text.replace("\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}", "i").upper().casefold()
    letters = unicodedata.normalize("NFC", letters)
    return "".join(each for each in letters if unicodedata.category(each)[0] in "LMN")


def _read_entries(
    files: Sequence[Path], pair: str | None = None, read: Reader = read_rows
) -> list[Entry]:
    """`pair`, such as eng-deu, chooses among the languages of files that name several."""
    by_pair: dict[str, list[Entry]] = defaultdict(list)
    for number, path in enumerate(files):
        if path.exists() and any(path.samefile(other) for other in files[:number]):
            raise InputError(f"{path} is given twice. Name each file once.")
        filed_as = path.stem if EXPORT_NAME.fullmatch(path.name) else ""
        for entry in map(_entry, filter(_judges_segment, read(path))):
            by_pair[entry.pair].append(entry._replace(filed_as=filed_as))

    pairs = sorted(filter(None, by_pair))
    if by_pair and pair and pair.casefold() not in pairs:
        raise InputError(
            f"There are no judgements of the pair {pair} in {_listed(files)}. "
            + (f"Choose among {name_some(pairs)}." if pairs else "Remove --pair.")
        )
    if not pair and len(pairs) > 1:
        raise InputError(
            f"The judgements in {_listed(files)} are of several language pairs: "
            f"{name_some(pairs)}. Keep one pair a file, or choose one with `simmt rank --pair`."
        )
    chosen = [each for name in ([pair.casefold()] if pair else pairs) for each in by_pair[name]]
    latest = {each.replaces or number: each for number, each in enumerate(chosen + by_pair[""])}
    typed = [each.judgement for each in latest.values() if not each.campaign]
    _refuse_spellings({each.assessor for each in typed}, "assessor", files)
    _refuse_spellings({each.system for each in typed}, "system", files)
    return list(latest.values())


def _judgements(entries: Sequence[Entry]) -> list[Judgement]:
    """Two campaigns' assessor-1 are two people, but a name that someone chose is one person."""
    are_several = len({each.campaign for each in entries}) > 1

    def named(each: Judgement) -> Judgement:
        if are_several and each.campaign and NUMBERED_ASSESSOR.fullmatch(each.assessor):
            return replace(each, assessor=f"{each.assessor} of {each.campaign}")
        return each

    return [named(each.judgement) for each in entries]


def _named_by_campaign(entry: Entry) -> Entry:
    details = ", ".join(filter(None, (entry.subject or entry.filed_as, entry.campaign)))
    system = f"{entry.judgement.system} ({details})" if details else entry.judgement.system
    return entry._replace(judgement=replace(entry.judgement, system=system))


def _judged_texts(entries: Iterable[Entry]) -> Iterator[tuple[str, str, str, str]]:
    """The campaign, system, segment and text of each judgement that has a system's text."""
    for each in entries:
        if each.text is not None and each.judgement.rates_system:
            yield each.campaign, each.judgement.system, each.judgement.segment, each.text


def _refuse_other_texts(entries: Sequence[Entry], files: Sequence[Path], remedy: str) -> None:
    """A system keeps its name when it is trained again."""
    firsts: dict[tuple[str, str], tuple[str, str]] = {}
    for campaign, system, segment, text in _judged_texts(entries):
        other, other_text = firsts.setdefault((system, segment), (campaign, text))
        if other != campaign and wording(other_text) != wording(text):
            raise InputError(
                f"In {_listed(files)}, the campaigns {other} and {campaign} judged "
                f"different translations of segment {segment} by {system}, so they are of "
                f"different models, splits or policies. {remedy}"
            )


def _judges_segment(row: TableRow) -> bool:
    """Appraise also exports its tutorial, the filling of batches, and scores of whole documents."""
    cells, of_document = row.cells, _is_true(row, "is_doc_score", "isDocScore")
    is_appraise = cells.get("kind", "").upper() in APPRAISE_KINDS
    is_exercise = is_appraise and "tutorial" in cells["system"].casefold()
    return not (of_document or is_exercise or FILLER.search(cells.get("doc_id", "")))


def _is_true(row: TableRow, column: str, heading: str) -> bool:
    if (cell := row.cells.get(column, "")).casefold() not in (*TRUE, *FALSE):
        raise InputError(f"{row.place}: {heading} is {cell[:40]!r}. Write True or False.")
    return cell.casefold() in TRUE


def _entry(row: TableRow) -> Entry:
    cells, judgement = row.cells, _judgement(row)
    source_lang, lang = cells.get("source_lang", ""), cells.get("target_lang", "")
    pair = f"{source_lang}-{lang}".casefold() if source_lang and lang else ""
    if VERSION_COLUMN not in cells:
        # Where assessors mark error spans, they go back and rate a segment again.
        rating = replace(judgement, score=0) if "error_spans" in cells else None
        return Entry(judgement, pair, rating)
    item, split, policy = judgement.item or "", cells.get("split"), cells.get("policy")
    return Entry(
        judgement,
        pair,
        (item, judgement.system) if item else None,  # two exports of one campaign overlap
        lang=lang,
        subject=f"{split}.{policy}" if split and policy else "",
        text=_from_cell(cells["text"]) if "text" in cells else None,
    )


def _judgement(row: TableRow) -> Judgement:
    place, cells = row
    if empty := [name for name in REQUIRED if not cells[name]]:
        raise InputError(f"{place} has no {empty[0]}. Fill it in, or remove the row.")
    if not (kind := KINDS.get(cells.get("kind", "").casefold() or ItemKind.CANDIDATE)):
        raise InputError(
            f"{place}: the kind {cells['kind'][:40]!r} is unknown. Write one of "
            f"{', '.join([*ItemKind, *APPRAISE_KINDS])}, or rename the column."
        )
    assessor, item = cells["assessor"], None
    if VERSION_COLUMN in cells:
        _check_version(cells[VERSION_COLUMN], place)
        assessor, item = _from_cell(assessor), cells.get("item") or None
    segment, score = _without_decimals(cells["segment"]), _score(cells["score"], place)
    if VERSION_COLUMN not in cells and (document := cells.get("doc_id")):
        segment = f"{DEGRADED.sub('', document)}, {segment}"  # items are counted in each document
    campaign = (item or "").rpartition("-")[0]
    is_left_out = _is_true(row, LEFT_OUT_COLUMN, LEFT_OUT_COLUMN)
    return Judgement(assessor, cells["system"], segment, score, kind, item, campaign, is_left_out)


def to_cell(text: str) -> str:
    return f"'{text}" if text.startswith(ESCAPED_STARTS) else text


def _from_cell(cell: str) -> str:
    return cell.removeprefix("'") if cell[1:].startswith(ESCAPED_STARTS) else cell


def _without_decimals(cell: str) -> str:
    """A spreadsheet may have written 12 as 12.0 or 12,00."""
    return re.sub(r"^(\d+)[.,]00?$", r"\1", cell)


def _score(cell: str, place: str) -> float:
    # A score has no thousands, so a comma can only be a decimal one.
    if NUMBER.fullmatch(cell) and (score := float(cell.replace(",", "."))) <= HIGHEST_SCORE:
        return score
    raise InputError(
        f"{place}: the score {cell[:40]!r} is not a number from {LOWEST_SCORE} to {HIGHEST_SCORE}. "
        "Correct it, or remove the row."
    )


def _check_version(cell: str, place: str) -> None:
    if cell and _without_decimals(cell) != str(FORMAT_VERSION):
        raise InputError(
            f"{place} has the format {cell[:40]!r}, and this simmt reads format {FORMAT_VERSION}. "
            "Upgrade simmt."
        )


def _refuse_spellings(names: Collection[str], what: str, files: Sequence[Path]) -> None:
    firsts: dict[str, str] = {}
    for name in sorted(names):
        if (first := firsts.setdefault(name.casefold(), name)) != name:
            raise InputError(
                f"In {_listed(files)}, {first} and {name} may be one {what} or two. Spell them "
                "alike, or give one another name."
            )


def _listed(files: Sequence[Path]) -> str:
    return name_some([str(path) for path in files])
