"""The `simmt` command. Each command imports its libraries when it runs, to keep --help quick."""

import typer

from simmt.pipeline.cli import assess, images, repro, serve, text, translation, workspace

app = typer.Typer(
    help="Simultaneous multimodal machine translation as one DVC pipeline.",
    epilog="Example: simmt init demo --preset demo && cd demo && dvc repro",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    *(workspace.init, workspace.check, workspace.fetch, workspace.link),
    *(repro.repro, repro.prune),
    *(text.tokenize, text.align, images.extract, images.show),
    *(images.import_, images.export),
    *(translation.translate, translation.describe, serve.serve, translation.score, assess.rank),
):
    app.command(command.__name__.rstrip("_"))(command)
app.add_typer(assess.app, name="assess")


def main() -> None:
    from simmt.common.console import plain_errors

    with plain_errors():
        app()
