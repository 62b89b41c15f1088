"""Commands that prepare and run a human assessment, and that rank systems by its judgements."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from simmt.pipeline.cli.serve import AllowedHosts, Host, Port
from simmt.pipeline.cli.text import print_lines

if TYPE_CHECKING:
    from simmt.pipeline.metrics.direct_assessment import Ranking

CampaignFile = Annotated[Path, Argument(metavar="CAMPAIGN", help="The campaign's file.")]

app = Typer(
    help="""Prepare and run a human assessment of a workspace's systems.

    \b
    Example:
      simmt assess create data/campaign.sqlite --assessors 4
      simmt assess serve data/campaign.sqlite
      simmt assess export data/campaign.sqlite
    """,
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command()
def create(
    file: Annotated[Path, Argument(metavar="CAMPAIGN", help="The file to make.")],
    assessors: Annotated[
        str, Option(metavar="N_OR_NAMES", help="How many there are, or their names between commas.")
    ],
    lang: Annotated[
        str | None, Option(help="The target language. Default: the workspace's first.")
    ] = None,
    split: Annotated[str | None, Option(help="The sentences. Default: the first test set.")] = None,
    policy: Annotated[str, Option(help="The policy whose translations are judged.")] = "full",
    system: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="A system to judge, such as nmt or mmt-butd-2. It may be repeated. "
            "Default: the lowest seed of every system.",
        ),
    ] = None,
    segments: Annotated[
        int, Option(min=1, help="How many sentences to draw at random, if the split has more.")
    ] = 500,
    times: Annotated[int, Option(min=1, help="How many assessors judge each candidate.")] = 1,
    images: Annotated[
        Path | None, Option(help="The folder of the pictures. Default: inputs.images.")
    ] = None,
    no_pictures: Annotated[bool, Option("--no-pictures", help="Show only the text.")] = False,
    no_controls: Annotated[
        bool, Option("--no-controls", help="Add no repeats, references or degraded items.")
    ] = False,
    seed: Annotated[int, Option(help="The seed of the sample, the shares and the order.")] = 1,
) -> None:
    """Make a campaign from this workspace's translations.

    The campaign is one file with the texts, the pictures, the links and, later, the judgements.

    \b
    Example:
      simmt assess create data/campaign.sqlite --lang de --policy wait-1 --assessors 4
    """
    from simmt.common.console import notice
    from simmt.pipeline.systems import read_plan
    from simmt.pipeline.tools.assessment import candidates
    from simmt.pipeline.tools.assessment.campaign import assessor_names
    from simmt.pipeline.tools.assessment.creating import (
        Design,
        assign,
        refuse_existing,
        summary,
        write_campaign,
    )

    refuse_existing(file)
    design = Design(assessor_names(assessors), segments, times, not no_controls, seed)
    plan = read_plan(Path())
    subject = candidates.choose_subject(plan, lang, split, policy)
    files = candidates.translation_files(plan, subject, system or [])

    from simmt.pipeline.corpus.tokens import Detokeniser  # it loads torch

    target = Detokeniser(plan.root, subject.lang, subject.source_lang)
    if not target.recaser:
        notice(f"This workspace has no recaser for {subject.lang}, so some capitals will lack.")
    source = Detokeniser(plan.root, subject.source_lang, subject.source_lang)
    folder = None if no_pictures else images or plan.params.inputs.images
    found = candidates.read_segments(plan, subject, source.spell, folder)
    work = assign(candidates.read_candidates(found, files), design)
    write_campaign(file, subject, work, target.spell)
    print_lines([*summary(subject, work), f"Made {file}. Start it with `simmt assess serve`."])


@app.command()
def serve(
    file: CampaignFile,
    port: Port = 8000,
    host: Host = "127.0.0.1",
    allow_host: AllowedHosts = None,
) -> None:
    """Serve a campaign, and print everybody's links.

    The first link is the organiser's, and shows the progress. Links stay the same when the server
    is started again.

    \b
    Example:
      simmt assess serve data/campaign.sqlite --host 0.0.0.0
    """
    from simmt.common.console import notice
    from simmt.pipeline.tools.assessment.campaign import Campaign
    from simmt.pipeline.tools.server.assessment import (
        LIMITS,
        assessor_path,
        make_assessment_app,
        organiser_path,
    )
    from simmt.pipeline.tools.server.running import address_of, guarded_server, is_private, listen

    with Campaign(file) as campaign, listen(host, port) as listener:
        server = guarded_server(make_assessment_app(campaign), LIMITS, listener, allow_host or [])
        campaign.serve_at(address := address_of(listener))
        links = [["(organiser)", address + organiser_path(campaign.organiser_token)]]
        links += [[each.name, address + assessor_path(each.token)] for each in campaign.assessors()]
        if is_private(listener):
            notice("These links work only on this machine. For others, add --host 0.0.0.0.")
        notice("Send each assessor their own link, and keep the first. Ctrl-C stops the server.")
        print_lines(aligned(links, left=(0, 1)))
        server.run([listener])


@app.command()
def status(file: CampaignFile) -> None:
    """Show each assessor's progress and quality control.

    \b
    Example:
      simmt assess status data/campaign.sqlite
    """
    from simmt.common.console import notice
    from simmt.pipeline.tools.assessment.campaign import Campaign
    from simmt.pipeline.tools.assessment.progress import progress_of

    with Campaign(file) as campaign:
        progress = progress_of(campaign)
    people = [["assessor", "judged", "of", "quality control"]]
    for each in progress.assessors:
        name, _, judged, total, *_ = each.assessor
        people.append([name, str(judged), str(total), each.verdict])
    systems = [["system", "counted", "of"]]
    systems += [[name, *map(str, counts)] for name, counts in progress.coverage.items()]
    print_lines([*aligned(people, left=(0, 3)), "", *aligned(systems, left=(0,))])
    notice(progress.remark)


@app.command()
def replace(
    file: CampaignFile,
    leaver: Annotated[str, Argument(metavar="ASSESSOR", help="The assessor who stops.")],
    by: Annotated[str, Option(metavar="NAME", help="The name of the new assessor.")],
    is_whole: Annotated[
        bool, Option("--all", help="Also hand over the judged candidates whose scores count.")
    ] = False,
) -> None:
    """Hand an assessor's remaining work to a new one, and print the new link.

    If the assessor is left out, or stopped too early to be checked, all their candidates are
    handed over. The judgements that were made stay in the file. The server may keep running.

    \b
    Example:
      simmt assess replace data/campaign.sqlite assessor-2 --by assessor-5
    """
    from simmt.pipeline.tools.assessment.campaign import Campaign
    from simmt.pipeline.tools.server.assessment import assessor_path

    with Campaign(file) as campaign:
        added = campaign.hand_over(leaver, by, is_whole)
        link = (campaign.address or "http://HOST:PORT/") + assessor_path(added.token)
    print_lines([f"{added.name} has {added.total:,} items. Send them this link:", link])


@app.command()
def leave_out(
    file: CampaignFile,
    assessor: Annotated[str, Argument(metavar="ASSESSOR", help="The assessor's name.")],
    undo: Annotated[bool, Option("--undo", help="Take the decision back.")] = False,
) -> None:
    """Count none of an assessor's scores, whatever quality control says.

    The judgements stay in the file and in exports, with a mark. The server may keep running.

    \b
    Example:
      simmt assess leave-out data/campaign.sqlite assessor-2
    """
    from simmt.pipeline.tools.assessment.campaign import Campaign

    with Campaign(file) as campaign:
        name = campaign.leave_out(assessor, not undo)
    said = [f"{name} is left out. Hand their work to someone new with `simmt assess replace`."]
    if undo:
        said = [f"Quality control alone now decides whether the scores of {name} count."]
    print_lines([*said, "Run `simmt assess export` to bring any export up to date."])


@app.command()
def export(
    file: CampaignFile,
    out: Annotated[
        Path | None,
        Option(
            "--out", "-o", help="The file to write. Default: data/judgements/LANG/SPLIT.POLICY.csv."
        ),
    ] = None,
) -> None:
    """Write the judgements so far as CSV, and print its path.

    The server may keep running. An earlier export keeps your edits, and gains the new judgements.

    \b
    Example:
      simmt rank "$(simmt assess export data/campaign.sqlite)"
    """
    from simmt.common.errors import InputError
    from simmt.pipeline.evaluation.judgements import judgements_path
    from simmt.pipeline.plan.parsing import PARAMS_FILE
    from simmt.pipeline.tools.assessment.campaign import Campaign
    from simmt.pipeline.tools.assessment.export import write_export

    if not out and not PARAMS_FILE.exists():
        raise InputError(f"There is no {PARAMS_FILE} here. Change to a workspace, or give -o FILE.")
    with Campaign(file) as campaign:
        if not any(each.judged for each in campaign.assessors()):
            raise InputError(f"{file} has no judgements yet. Start it with `simmt assess serve`.")
        subject = campaign.subject
        out = out or judgements_path(subject.lang, subject.split, subject.policy)
        write_export(out, campaign)
    print_lines([str(out)])


def rank(
    files: Annotated[
        list[Path],
        Argument(
            metavar="JUDGEMENTS...",
            help="A CSV with the columns assessor, system, segment and score, Appraise's export, "
            "or a campaign of `simmt assess`. Several files are ranked together.",
        ),
    ],
    as_json: Annotated[bool, Option("--json", help="Print JSON, with every p-value.")] = False,
    pair: Annotated[
        str | None, Option(help="The languages to rank, such as eng-deu, if there are several.")
    ] = None,
    ignore_controls: Annotated[
        bool,
        Option("--ignore-controls", help="Keep those who fail or lack the degraded items."),
    ] = False,
    by_campaign: Annotated[
        bool,
        Option(
            "--by-campaign",
            help="Give each campaign's systems their own rows, as for two policies. They can be "
            "compared only if the same people judged both.",
        ),
    ] = False,
) -> None:
    """Rank systems by people's scores from 0 to 100, as WMT's direct assessment does.

    It prints each system's raw and standardised (z) score, its cluster of tied systems, and the
    pairwise tests. Assessors whom quality control leaves out are named on stderr.

    \b
    Example:
      simmt rank data/judgements/de/test.full.csv
    """
    import json
    from dataclasses import asdict

    from simmt.common.console import notice
    from simmt.pipeline.evaluation.judgements import rank_files
    from simmt.pipeline.metrics.direct_assessment import remarks_on
    from simmt.pipeline.tools.assessment.export import read_any

    ranking = rank_files(
        *files, pair=pair, uses_controls=not ignore_controls, by_campaign=by_campaign, read=read_any
    )
    if as_json:
        systems = {name: asdict(score) for name, score in ranking.systems.items()}
        print_lines([json.dumps({"systems": systems, "p": ranking.p}, indent=2)])
    else:
        print_lines(_tables(ranking))
    for remark in remarks_on(ranking):
        notice(remark)


def _tables(ranking: "Ranking") -> list[str]:
    from simmt.pipeline.metrics.significance import SIGNIFICANCE

    numbered = list(enumerate(ranking.systems.items(), start=1))
    scores = [
        [str(number), name, str(each.cluster), f"{each.raw:.1f}", f"{each.z:z.3f}", str(each.n)]
        for number, (name, each) in numbered
    ]
    lines = aligned([["#", "system", "cluster", "raw", "z", "n"], *scores], left=(1,))
    if len(numbered) == 1:
        return lines

    tests = [["#", "system", *(str(number) for number, _ in numbered)]]
    for number, (name, _) in numbered:
        values = (ranking.p[name].get(other, 1.0) for other in ranking.systems)
        tests.append(
            [str(number), name, *(f"{p:.1e}" if p < SIGNIFICANCE else "-" for p in values)]
        )
    legend = f"Where a row beats a column at p < {SIGNIFICANCE} (one-sided rank-sum test), p is:"
    return [*lines, "", legend, *aligned(tests, left=(1,))]


def aligned(rows: Sequence[Sequence[str]], left: Sequence[int]) -> list[str]:
    """The lines of a table. All columns but those in `left` hold numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(widths[column]) if column in left else cell.rjust(widths[column])
            for column, cell in enumerate(row)
        ).rstrip()
        for row in rows
    ]
