"""The page in a model's folder that says what it is. It holds only what training knows."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined, Template

from simmt.common.atomic import write_text
from simmt.common.options import recorded_fields
from simmt.features.settings import reads_text
from simmt.model.folder import Model
from simmt.pipeline.plan import Plan, Run, paths

CARD = "README.md"


def write_card(plan: Plan, run: Run, model: Model, folder: Path) -> None:
    config, lineage = model.network.config, _lineage(model.training)
    card = _template().render(
        name=run.folder.name,
        run=run,
        # evaluate.also decides this later for a teacher or a start.
        is_scored=run.system.is_scored and run.system.home == paths.MODELS,
        model=model,
        # Of a copy's data this workspace knows nothing.
        corpus=plan.params.corpus if run.system.recipe else None,
        task=plan.task_of(run),
        is_synthetic=bool(plan.params.demo.draw),
        reads_text=reads_text(model.features),
        lineage=lineage,
        config=config,
        shape=recorded_fields(config.shape),
        parameters=sum(each.numel() for each in model.network.parameters()),
    )
    write_text(folder / CARD, card)


def _lineage(training: Mapping[str, Any] | None) -> list[Mapping[str, Any]]:
    """The record of each training that made the model, from the first."""
    return [*_lineage(training.get("parent")), training] if training else []


def _listed(settings: Mapping[str, Any]) -> str:
    """As params.yaml would take them, without those that are not set."""
    given = {key: value for key, value in settings.items() if value not in (None, {}, [])}
    return "\n".join(f"{k}: {json.dumps(v, ensure_ascii=False)}" for k, v in sorted(given.items()))


@cache
def _template() -> Template:
    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters["listed"] = _listed
    return environment.from_string(Path(__file__).with_suffix(".md.jinja").read_text("utf-8"))
