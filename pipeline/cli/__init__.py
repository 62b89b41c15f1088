"""The `simmt` command. Each command imports its libraries when it runs, to keep --help quick."""

from typing import Annotated

import typer

from simmt import __version__
from simmt.pipeline.cli import (
    assess,
    evaluate,
    images,
    init,
    repro,
    score,
    serve,
    table,
    text,
    translation,
    workspace,
)

app = typer.Typer(
    help="Simultaneous multimodal machine translation as one DVC pipeline.",
    epilog="Example: simmt init demo --preset demo && cd demo && dvc repro",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
# --help lists them in this order: the pipeline, its steps one by one, and then the tools beside it.
for command in (
    *(init.init, workspace.fetch, workspace.check, workspace.link, repro.repro, repro.prune),
    *(text.tokenize, text.align, images.extract, images.show),
    *(translation.translate, evaluate.evaluate, score.score, table.table),
    *(translation.describe, images.import_, images.export, serve.serve, assess.rank),
):
    app.command(command.__name__.rstrip("_"))(command)
app.add_typer(assess.app, name="assess")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"simmt {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Those that come before the command."""


def main() -> None:
    from simmt.common.console import plain_errors

    with plain_errors():
        app()
