"""Commands on the work cache."""

from typing import Annotated

from typer import Option


def prune(
    days: Annotated[float, Option(min=0, help="Keep what is newer; 0 keeps nothing.")] = 30,
    training: Annotated[
        bool, Option("--training", help="Checkpoints too, those of unfinished models included.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Delete nothing.")] = False,
) -> None:
    """Delete old pieces of the work cache. Outputs and DVC's own cache stay.

    \b
    Example:
      cd study && simmt prune --days 0
    """
    from simmt.pipeline.common import machine
    from simmt.pipeline.common.params import read_params
    from simmt.pipeline.workcache import pruning

    read_params()
    for kind in pruning.KINDS:
        age = days if training or kind != "training" else float("inf")
        freed, kept = pruning.prune(machine.work_folder() / kind, age, dry_run)
        verb = "to free" if dry_run else "freed"
        print(f"{kind}: {freed / 1e6:,.1f} MB {verb}, {kept / 1e6:,.1f} MB kept")
