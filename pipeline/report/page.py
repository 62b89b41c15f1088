"""The report as one HTML file that needs nothing else."""

import base64
import gzip
import json
import shlex
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from simmt.pipeline.metrics.significance import SIGNIFICANCE
from simmt.pipeline.report import describing, figures, summary, table
from simmt.pipeline.report.adaptive import adaptive_charts
from simmt.pipeline.report.cells import View
from simmt.pipeline.report.contents import Contents
from simmt.pipeline.report.latex import panels
from simmt.pipeline.report.results import Results
from simmt.pipeline.report.sentences import Sample, SplitSentences, data_url

WEB = files("simmt.pipeline.report") / "web"
# Later sheets override earlier ones.
STYLES = (
    *("colours.css", "page.css", "controls.css", "tables.css", "charts.css"),
    *("figures.css", "finder.css", "describing.css", "print.css"),
)
PRINTED_WIDTH = 100  # the digits across a sheet of A4, in the type that print.css gives tables


def render_page(contents: Contents) -> str:
    results = contents.results
    template = _environment(contents).get_template("page.html.jinja")
    return template.render(
        contents=contents,
        adaptive_charts=adaptive_charts,
        significance=SIGNIFICANCE,
        card=summary.card,
        planned_steps=summary.planned_steps,
        example_command=_example_command(contents.tasks[0]),
        splits=list(dict.fromkeys(s for lang in results.langs for s in results.splits(lang))),
        data=_script_data(results),
        style="\n".join((WEB / name).read_text("utf-8") for name in STYLES),
        import_map=_import_map(),
    )


def _example_command(results: Results) -> str:
    """With this workspace's names, so that it runs as it is."""
    lang, policy = results.langs[0], results.main_policies[0]
    view = View(results, lang, results.main_split(lang))
    names = [*dict.fromkeys(each.name for each in view.means(results.systems, policy, "bleu"))]
    options = {"metric": "bleu", "split": view.split, "policy": policy, "format": "tex"}
    words = (word for name, value in options.items() for word in (f"--{name}", value))
    return shlex.join(["simmt", "table", *names[:3], *words])


def _packed(value: object) -> str:
    """JSON, compressed and in base64. `data.js` unpacks it when a reader first needs it."""
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()


def _import_map() -> dict[str, dict[str, str]]:
    """Lets the scripts import each other as `report/NAME.js`, with no bundler and no request."""
    scripts = (each for each in (WEB / "scripts").iterdir() if each.name.endswith(".js"))
    urls = {f"report/{s.name}": data_url("text/javascript", s.read_bytes()) for s in scripts}
    return {"imports": urls}


def _environment(contents: Contents) -> Environment:
    """Its globals are what the imported macros need."""
    environment = Environment(
        loader=PackageLoader("simmt.pipeline.report", "web"),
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
        results=contents.results,
        figures=figures,
        described_examples=describing.examples,
        packed_files=lambda each: _packed(contents.files(each)),
        printed_panels=lambda each: panels(each, PRINTED_WIDTH),
        BETTER=table.BETTER,
        WORSE=table.WORSE,
        ABSENT=table.ABSENT,
        UNCONSTRAINED=table.UNCONSTRAINED,
        UNEQUAL=table.UNEQUAL,
    )
    return environment


def _script_data(results: Results) -> dict[str, object]:
    if not results.langs:
        return {"synthetic": results.synthetic}
    splits = {lang: results.splits(lang) for lang in results.langs}
    sample = Sample(results)
    sentences: dict[str, dict[str, str]] = {lang: {} for lang in results.langs}
    for lang in results.langs:
        for split in splits[lang]:
            found = SplitSentences(results, lang, split)
            sample.consider(found)
            sentences[lang][split] = _packed(found.data())
    lang, policy = results.langs[0], results.main_policies[0]
    return sample.data() | {
        "sentences": sentences,
        "splits": splits,
        "policies": results.policies,
        "pairs": {lang: results.pair(lang) for lang in results.langs},
        "systems": [*map(results.label, results.all_systems)],
        "baseline": next(map(results.label, results.named(results.baseline)), None),
        "ranked": {
            lang: [*map(results.label, summary.Contest(results, lang).ranked)]
            for lang in results.langs
        },
        "synthetic": results.synthetic,
        "start": {"lang": lang, "split": results.main_split(lang), "policy": policy},
    }
