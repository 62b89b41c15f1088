"""The command that makes a workspace from a preset."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    preset: Annotated[
        str,
        Option(
            help="demo, fast, fast-text, best, study, rivals, describe, paper, paper-small, or "
            "features, which trains no model."
        ),
    ],
    multi30k: Annotated[
        Path | None, Option(help="A clone of Multi30k, or a folder of SPLIT.LANG files.")
    ] = None,
    entities: Annotated[Path | None, Option(help="Flickr30k Entities: zip or folder.")] = None,
    images: Annotated[Path | None, Option(help="The photographs; searched recursively.")] = None,
    missing: Annotated[
        str | None,
        Option(help="What to do about absent photographs: error, drop, mask or mask-train."),
    ] = None,
    features: Annotated[
        Path | None, Option(metavar="STORE", help="Use these features, and no detector.")
    ] = None,
    published_features: Annotated[
        bool,
        Option(
            "--published-features",
            help="Use the paper's own BUTD features of Multi30k, which `simmt fetch` downloads. "
            "They need no photographs and no detector.",
        ),
    ] = False,
    descriptions: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Use a machine's description of each picture, from JSON, JSON lines or a table. "
            "It needs no photographs.",
        ),
    ] = None,
    source: Annotated[
        str | None, Option(metavar="LANG", help="The source language, if it is not en.")
    ] = None,
    langs: Annotated[str | None, Option(help="Target languages, such as de,fr.")] = None,
    detector: Annotated[
        str | None,
        Option(help="Use butd, detr, encoder or noise in place of the preset's detector."),
    ] = None,
    weights: Annotated[
        str | None, Option(help="The detector's weights: a path or a hub name.")
    ] = None,
    text_only: Annotated[bool, Option("--text-only", help="Use no images or boxes.")] = False,
    demo_data: Annotated[
        bool,
        Option(
            "--demo-data", help="Run the preset on the demo's drawn scenes, with short trainings."
        ),
    ] = False,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a key of params.yaml.")
    ] = None,
    trial: Annotated[
        float | None,
        Option(
            metavar="MINUTES",
            help="Shorten the whole preset for a first try: train for about so many minutes of a "
            "CPU a language, with one seed, one test set, two policies and few pictures.",
        ),
    ] = None,
) -> None:
    """Make a workspace in which `dvc repro` runs.

    \b
    Example:
      simmt init study --preset fast --langs de --multi30k dataset \\
        --entities annotations.zip --images flickr30k --trial 5
    """
    import contextlib
    import importlib.util
    import math

    from simmt.common.console import notice
    from simmt.common.errors import InputError
    from simmt.pipeline.plan import checks, paths
    from simmt.pipeline.systems import checked_plan, read_plan
    from simmt.pipeline.tools.exchange.importing import has_boxes
    from simmt.pipeline.workspace.check import Checker
    from simmt.pipeline.workspace.create import create_workspace
    from simmt.pipeline.workspace.preset import Preset
    from simmt.pipeline.workspace.test_sets import add_test2018, has_descriptions

    if features and (detector or weights or text_only):
        raise InputError("--features excludes --detector, --weights and --text-only. Choose one.")
    if published_features and (features or detector or weights or text_only):
        raise InputError(
            "--published-features excludes --features, --detector, --weights and --text-only. "
            "Choose one."
        )
    if descriptions and (features or published_features or detector or text_only):
        raise InputError(
            "--descriptions excludes --features, --published-features, --detector and --text-only. "
            "Choose one."
        )
    if text_only and (detector or weights):
        raise InputError("--text-only uses no detector. Leave out --detector and --weights.")
    if trial is not None and not 0 < trial < math.inf:
        raise InputError(f"--trial is {trial:g}. Give a number of minutes above 0.")
    asked, remarks = Preset(preset), list[str]()
    asked.use_languages(source, langs)
    for assignment in assignments or []:
        asked.set(assignment)
    chosen = asked.without_t5(text_only) or Preset(preset)
    imported = paths.IMPORTED / "imported.h5"
    if demo_data:
        chosen.use_demo_data()
    given = {"multi30k": multi30k, "entities": entities, "images": images}
    is_drawn = bool(chosen.plan.params.demo.draw)
    sees = features or published_features or descriptions or detector or weights
    if sees and not chosen.plan.features:
        raise InputError(f"The preset {preset} sees no pictures. Choose another, such as fast.")
    if is_drawn and (published_features or any(given.values())):
        raise InputError("The demo draws its own data. For yours, choose another --preset.")
    chosen.use_languages(source, langs)
    if detector:
        chosen.use_detector(detector)
    if features:
        _check_store(features)
        remarks += chosen.use_store(imported.stem, imported)
        if not (has_boxes(features) and (entities or is_drawn)):
            remarks += chosen.leave_out_boxes()
    if published_features:
        remarks += chosen.use_published_features()
    if descriptions:
        remarks += chosen.use_descriptions(descriptions)
    if text_only:
        chosen.leave_out_images()
    if source not in (None, "en") and chosen.plan.params.align and not (entities or is_drawn):
        remarks.append(
            f"Flickr30k Entities is English, so no word of {source} is linked to a box. Give "
            "--entities if you have such annotations."
        )
        remarks += chosen.leave_out_boxes()
    if chosen.plan.params.demo.train and not importlib.util.find_spec("detectron2"):
        chosen.use_detector("detr")
        notice("Without detectron2 the demo uses DETR. For BUTD, use ./run in a clone of simmt.")
    if multi30k:
        add_test2018(chosen.values, multi30k)
    if trial:
        chosen.shorten(trial)
    if missing:
        chosen.put("images.missing", missing)
    if weights:
        chosen.use_weights(weights)
    for assignment in assignments or []:
        chosen.set(assignment)
    if not descriptions:
        remarks += chosen.leave_out_unnamed_descriptions()
    links = chosen.adopt_local_weights() | ({imported: features} if features else {})
    links |= chosen.adopt_descriptions()
    if (draft := chosen.plan).descriptions and not (is_drawn or draft.mistakes.messages):
        is_needed = chosen.needs(lambda system: system.describes == "target")
        if not (is_needed or has_descriptions(chosen.values, multi30k)):
            chosen.leave_out_descriptions()
            notice("The corpus has no descriptions in these languages, so no describer is trained.")
    remarks += [] if draft.mistakes.messages else chosen.drop_unbuildable()
    plan = checked_plan(Path(), chosen.values)
    for remark in (*remarks, *chosen.unreached_limits()):
        notice(remark)
    params = plan.params
    for name, target in given.items():
        if target and (place := getattr(params.inputs, name)).parent != Path("data"):
            raise InputError(f"--{name} is linked to inputs.{name}, so keep that in data/.")
        if target:
            links[place] = target
    needs_no_images = not (plan.needs_photographs or images or params.demo.draw)
    empty_folders = [params.inputs.images] if needs_no_images else []
    if params.added_text and not (plan.needs_entities or entities or params.demo.draw):
        empty_folders.append(params.inputs.entities)  # the stage add_text watches it
    create_workspace(folder, chosen.text(), links, empty_folders)

    with contextlib.chdir(folder):
        plan = read_plan(Path())
        for problem in (*checks.missing_keys(plan), *Checker(plan, is_quick=True).run()):
            notice(f"Still to do: {problem}")
    first = "`simmt fetch` and then " if published_features else ""
    print(f"Made {folder}. Run {first}`dvc repro` there.")


def _check_store(path: Path) -> None:
    import h5py

    from simmt.common.errors import InputError
    from simmt.features.store import FeatureStore

    if path.is_file() and not h5py.is_hdf5(path):
        raise InputError(f"{path} is not a store. Make one with `simmt import {path} -o OUT.h5`.")
    with FeatureStore(path) as store:
        if store.provenance.get("regions") == "given":
            raise InputError(f"{path} describes given boxes. Name a store of detected regions.")
