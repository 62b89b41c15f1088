"""Commands that make and check workspaces."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

SCENES_WITHOUT_DETECTRON2 = {"train": 450, "val": 50, "test": 100}


def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    preset: Annotated[str, Option(help="demo, fast or paper.")],
    multi30k: Annotated[Path | None, Option(help="A clone of the Multi30k repository.")] = None,
    entities: Annotated[Path | None, Option(help="Flickr30k Entities: zip or folder.")] = None,
    images: Annotated[Path | None, Option(help="The photographs; searched recursively.")] = None,
    langs: Annotated[str | None, Option(help="Target languages, such as de,fr.")] = None,
    detector: Annotated[str | None, Option(help="butd or detr, for the preset's own.")] = None,
    weights: Annotated[str | None, Option(help="The detector's: a path or a hub name.")] = None,
    text_only: Annotated[bool, Option("--text-only", help="Use no images or boxes.")] = False,
    demo_data: Annotated[bool, Option("--demo-data", help="Use the drawn scenes.")] = False,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a key of params.yaml.")
    ] = None,
) -> None:
    """Make a workspace in which `dvc repro` runs.

    \b
    Example:
      simmt init study --preset fast --langs de --multi30k dataset \\
        --entities annotations.zip --images flickr30k --set train.minutes=10
    """
    import contextlib
    import importlib.util

    from simmt.common.errors import InputError
    from simmt.pipeline.common.console import notice
    from simmt.pipeline.workspace.check import Checker
    from simmt.pipeline.workspace.create import create_workspace
    from simmt.pipeline.workspace.preset import Preset
    from simmt.pipeline.workspace.schema import validate

    chosen = Preset(preset)
    if demo_data:
        chosen.use_demo_data()
    given = {"multi30k": multi30k, "entities": entities, "images": images}
    if chosen.values["demo"]["draw"] and any(given.values()):
        raise InputError("The demo draws its own data. For yours, choose --preset fast or paper.")
    if langs is not None:
        chosen.set(f"langs=[{langs}]")
    if detector:
        chosen.use_detector(detector)
    if text_only:
        chosen.leave_out_images()
    if chosen.values["demo"]["train"] and not importlib.util.find_spec("detectron2"):
        chosen.use_detector("detr")
        chosen.values["demo"]["scenes"].update(SCENES_WITHOUT_DETECTRON2)
        notice("Without detectron2 the demo uses DETR. For BUTD, use ./run in a clone of simmt.")
    for settings in chosen.values["features"].values() if weights else ():
        settings["weights"] = weights
    for assignment in assignments or []:
        chosen.set(assignment)

    links = chosen.adopt_local_weights()
    params = validate(chosen.values)
    for name, target in given.items():
        if target and (place := getattr(params.inputs, name)).parent != Path("data"):
            raise InputError(f"--{name} is linked to inputs.{name}, so keep that in data/.")
        if target:
            links[place] = target
    needs_no_images = not (params.features or images or params.demo.draw)
    empty_folders = [params.inputs.images] if needs_no_images else []
    create_workspace(folder, chosen.text(), links, empty_folders)

    with contextlib.chdir(folder):
        for problem in Checker(params).run():
            notice(f"Still to do: {problem}")
    print(f"Made {folder}. Run `dvc repro` there.")


def check() -> None:
    """List every missing or inconsistent input of this workspace.

    \b
    Example:
      cd study && simmt check
    """
    from simmt.pipeline.common.params import read_params
    from simmt.pipeline.workspace.check import Checker
    from simmt.pipeline.workspace.schema import validate

    problems = Checker(validate(read_params())).run()
    print("\n".join(problems) or "All inputs are in place.")
    raise Exit(1 if problems else 0)


def link() -> None:
    """Link a cloned workspace to the installed simmt.

    \b
    Example:
      git clone ../study && cd study && simmt link
    """
    from simmt.pipeline.common.params import read_params
    from simmt.pipeline.workspace.create import CODE_LINK, link_code

    read_params()
    link_code(Path())
    print(f"{CODE_LINK} is {CODE_LINK.resolve()}.")
