"""How `params.yaml` names a translator from the hub."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from simmt.features.hub import is_hub_name
from simmt.pipeline.plan import paths
from simmt.pipeline.plan.parsing import Name, Params

# T5 translates the first into the others.
T5_NAMES = {"en": "English", "de": "German", "fr": "French", "ro": "Romanian"}


def _is_tracked(model: str) -> str:
    if not is_hub_name(model.replace("{", "").replace("}", "")) and not paths.lies_in(
        model, paths.RESOURCES
    ):
        raise ValueError(
            f"{model} is no name on the Hugging Face hub, and DVC would not see a change to such "
            f"a folder. Copy it into {paths.RESOURCES}/ and give that path."
        )
    return model


class HubModel(Params):
    """A translator, or only its name. See docs/systems.md#pretrained-translators."""

    # On the hub, or a folder; `{source}` and `{target}` are filled in.
    name: Annotated[str, AfterValidator(_is_tracked)]
    codes: dict[Name, str] = {}  # what the model calls a language, where simmt does not know

    def between(self, source: str, target: str) -> str:
        return self.name.replace("{source}", source).replace("{target}", target)

    def place(self, source: str, target: str, workspace: Path) -> str:
        """What transformers loads it by."""
        name = self.between(source, target)
        return str(workspace / name) if paths.lies_in(name, paths.RESOURCES) else name


# Most need no more than their name.
HubName = Annotated[
    HubModel, BeforeValidator(lambda given: {"name": given} if isinstance(given, str) else given)
]
