"""Commands that check a workspace and bring its inputs."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option


def check(
    quick: Annotated[
        bool, Option("--quick", help="Do not tokenise the text, align it or decode the pictures.")
    ] = False,
) -> None:
    """List every missing or inconsistent input of this workspace. This runs its plugins' code.

    \b
    Example:
      cd study && simmt check
    """
    from simmt.common.console import notice
    from simmt.common.plugins import mark_as_own, plugin_files
    from simmt.pipeline.plan import checks
    from simmt.pipeline.runtime.machine import Machine
    from simmt.pipeline.systems import draft_plan
    from simmt.pipeline.workspace.check import Checker

    plan = draft_plan(Path())
    if plugins := plugin_files(plan.values):
        notice(f"Loading this workspace's plugins, which runs their code: {', '.join(plugins)}.")
    checks.check(plan)
    mark_as_own(plan.root)
    checker = Checker(plan, Machine.from_environment(os.environ).workers, quick)
    problems = checker.run()
    for line in checker.advice():
        notice(f"Optional: {line}")
    print("\n".join(problems) or checker.verdict())
    raise Exit(1 if problems else 0)


def fetch(
    groups: Annotated[
        list[str] | None,
        Argument(
            metavar="[WHAT]...",
            help="multi30k, entities, features, weights, translators, labels, wordnet or meteor. "
            "Default: all in use.",
        ),
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list what is missing.")] = False,
    mirror: Annotated[
        str | None, Option(metavar="URL", help="Get https://HOST/PATH from URL/HOST/PATH.")
    ] = None,
) -> None:
    """Download this workspace's public inputs. An interrupted run continues where it stopped.

    \b
    Example:
      simmt init study --preset fast --text-only && cd study && simmt fetch
    """
    from simmt.common.console import notice
    from simmt.common.errors import InputError
    from simmt.features.hub import PINS
    from simmt.pipeline.plan.inputs import CORPUS, IMAGES, Inputs
    from simmt.pipeline.runtime.machine import Machine
    from simmt.pipeline.systems import read_plan
    from simmt.pipeline.tools.exchange.published import published_features
    from simmt.pipeline.workspace.download import Downloader
    from simmt.pipeline.workspace.fetch import chosen_items

    inputs = Inputs.of(plan := read_plan(Path()))
    PINS.update(inputs.pins())
    items = chosen_items(plan, groups or (), published_features(plan))
    if inputs.absent().keys() & {CORPUS, IMAGES, "entities", "imported"} and not groups:
        # The public files may not be those that the recorded run had.
        used = ("translators", "wordnet", "meteor")
        if skipped := {i.group: i for i in items if not (i.is_there or i.group in used)}:
            notice(
                f"Skipped {', '.join(skipped)}, as this workspace uses what the recorded run made "
                f"of its inputs. `simmt fetch {' '.join(skipped)}` still gets the public ones."
            )
        items = [item for item in items if item.group in used]
    web, failed = (
        Downloader(Machine.from_environment(os.environ).cache.folder / "downloads", mirror),
        [],
    )
    for item in items:
        if item.is_there:
            print(f"{item.place}: already there")
        elif dry_run:
            print(f"{item.place}: to fetch from {item.source}")
        else:
            try:
                item.install(web)
                print(f"{item.place}: fetched", flush=True)
            except InputError as error:
                failed.append(item.place)
                notice(str(error))
    if any(i.group == "multi30k" and not i.is_there for i in items) and not dry_run:
        _score_test2018(plan.params.inputs.multi30k)
    if failed:
        raise InputError(f"Could not fetch {', '.join(failed)}. The reasons are above.")
    if not items:
        print("This workspace has nothing to fetch.")


def _score_test2018(corpus: Path) -> None:
    """No preset lists it, since copies of Multi30k without it must still run."""
    from simmt.common.atomic import write_text
    from simmt.pipeline.plan.parsing import PARAMS_FILE
    from simmt.pipeline.runtime.dvc_files import LOCK_FILE
    from simmt.pipeline.workspace.preset import ParamsFile
    from simmt.pipeline.workspace.test_sets import add_test2018

    params = ParamsFile(PARAMS_FILE)
    # A study that has run, such as a colleague's, keeps its test sets.
    if not LOCK_FILE.exists() and add_test2018(params.values, corpus):
        write_text(PARAMS_FILE, params.text())
        print(f"{PARAMS_FILE}: added test2018 to corpus.splits")


def _link_commute(folder: Path) -> None:
    from simmt.common.atomic import write_text
    from simmt.pipeline.plan.parsing import PARAMS_FILE
    from simmt.pipeline.workspace.preset import ParamsFile
    from simmt.pipeline.workspace.test_sets import add_commute

    params = ParamsFile(PARAMS_FILE)
    splits = add_commute(params.values, folder, Path())
    write_text(PARAMS_FILE, params.text())
    print(f"{PARAMS_FILE} now lists {', '.join(splits)}. Run `dvc repro`.")


def link(
    pipeline: Annotated[
        bool, Option("--pipeline", help="Also bring dvc.yaml up to date, after upgrading simmt.")
    ] = False,
    commute: Annotated[
        Path | None,
        Option(metavar="DIR", help="Also add this clone of CoMMuTE to the inputs and test sets."),
    ] = None,
) -> None:
    """Make a cloned or older workspace ready for the installed simmt.

    \b
    Example:
      git clone ../study && cd study && simmt link
    """
    from simmt.common.console import notice
    from simmt.pipeline.plan.parsing import read_params
    from simmt.pipeline.runtime.dvc_files import OUTDATED, needs_upgrade
    from simmt.pipeline.runtime.sources import PACKAGE
    from simmt.pipeline.workspace import create, migrations

    read_params()
    create.make_empty_folders(here := Path())
    if pipeline:
        for remark in migrations.upgrade(here):
            notice(remark)
        print("dvc.yaml is up to date. Commit it with dvc.lock, and run `dvc push` if you share.")
    elif needs_upgrade(here):
        notice(OUTDATED)
    if commute:
        _link_commute(commute)
    print(f"This workspace uses the simmt in {PACKAGE}.")
