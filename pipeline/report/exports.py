"""A table as it leaves the page: with what the page says only once, and with no set-up advice."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from simmt.pipeline.metrics import Family, names_of
from simmt.pipeline.metrics.significance import SIGNIFICANCE
from simmt.pipeline.report.latex import latex
from simmt.pipeline.report.results import Results
from simmt.pipeline.report.table import BETTER, WORSE, Table, csv_text, markdown

SYNTHETIC = "Synthetic data: these scores come from drawn scenes, and say nothing about Multi30k."
OF_SACREBLEU = ("bleu", "ter", "chrf", *names_of(Family.CASED))


def table_files(results: Results, table: Table, caveats: Sequence[str] = ()) -> dict[str, str]:
    """The table in each format, by the ending of its file. `caveats` are on published figures."""
    coverage, signatures = partly_scored(results, table), "; ".join(_signatures(results, table))
    notes = [SYNTHETIC] if results.synthetic else []
    notes += [coverage, *table.footnotes]
    if any(cell.deviation for cell in table.cells):
        notes.append("Means over seeds, ± the standard deviation.")
    if any(cell.mark for cell in table.cells):
        notes.append(
            f"{BETTER} better or {WORSE} worse than {results.baseline} "
            f"(approximate randomisation, p < {SIGNIFICANCE})."
        )
    if table.quotes_paper:
        notes += ["Published figures are in square brackets.", *caveats]
    if signatures:
        # sacreBLEU is given text that is prepared already, so its signature cannot say how.
        is_tokenised = any(each.metric in names_of(Family.QUALITY) for each in table.scored)
        notes += ["Uncased scores are on lower-cased Moses tokens."] * is_tokenised
        notes.append(f"Signatures: {signatures}.")
    notes = [*dict.fromkeys(filter(None, notes))]
    data = "synthetic" if results.synthetic else ""
    return {
        "tex": latex(table, notes),
        "md": markdown(table, notes),
        "csv": csv_text(table, {"Data": data, "Coverage": coverage, "Signatures": signatures}),
    }


def partly_scored(results: Results, table: Table) -> str:
    """A sentence on the table's splits that were not scored whole, if there are any."""
    parts = dict.fromkeys(
        f"{part} of {split}"
        for lang, split, _ in table.scored
        if (part := results.part_scored(lang, split))
    )
    return f"Only {' and '.join(parts)} are scored." if parts else ""


def _signatures(results: Results, table: Table) -> Iterator[str]:
    """A metric's signature names its places only where it is not the same in all of them."""
    found: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for lang, split, metric in table.scored:
        if signature := results.about[lang].signatures_on(split).get(metric):
            name = "sacreBLEU " * (metric in OF_SACREBLEU) + results.info(metric, lang).heading
            found[name][signature].append(f"{lang} {split}")
    for name, signatures in found.items():
        for signature, places in signatures.items():
            where = f" ({', '.join(places)})" if len(signatures) > 1 else ""
            yield f"{name}{where} {signature}"
