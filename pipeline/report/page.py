"""The report as one HTML file that needs nothing else."""

from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from simmt.pipeline.report import figures, summary, table
from simmt.pipeline.report.adaptive import adaptive_charts
from simmt.pipeline.report.contents import Contents
from simmt.pipeline.report.examples import page_data
from simmt.pipeline.report.results import SIGNIFICANCE

PACKAGE = "simmt.pipeline.report"
STYLES = ("page.css", "figures.css")
SCRIPTS = ("switches.js", "attention.js", "steps.js")


def _joined(names: tuple[str, ...]) -> str:
    return "\n".join((files(PACKAGE) / "web" / name).read_text("utf-8") for name in names)


def render_page(contents: Contents) -> str:
    results = contents.results
    environment = Environment(
        loader=PackageLoader(PACKAGE, "web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {
        "sort_keys": True,
        "separators": (",", ":"),
        "ensure_ascii": False,
    }
    environment.globals.update(
        results=results, BETTER=table.BETTER, WORSE=table.WORSE, ABSENT=table.ABSENT
    )
    splits = {lang: results.splits(lang) for lang in results.langs}
    start = {"lang": results.langs[0], "policy": results.main_policies[0]}
    start["split"] = results.main_split(results.langs[0])
    return environment.get_template("page.html.jinja").render(
        contents=contents,
        figures=figures,
        adaptive_charts=adaptive_charts,
        significance=SIGNIFICANCE,
        cards=[summary.card(results, lang) for lang in results.langs],
        splits=list(dict.fromkeys(split for each in splits.values() for split in each)),
        data=page_data(results) | {"splits": splits, "start": start},
        style=_joined(STYLES),
        script=_joined(SCRIPTS),
    )
