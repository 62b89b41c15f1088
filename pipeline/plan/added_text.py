"""The block `added_text` of `params.yaml`: further training text, and how it is made."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, PositiveInt, model_validator

from simmt.features.hub import is_hub_name
from simmt.pipeline.plan import paths
from simmt.pipeline.plan.parsing import Name, Params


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
    """A pretrained translator of the library transformers."""

    name: Annotated[str, AfterValidator(_is_tracked)]  # {source} and {target} are filled in
    codes: dict[Name, str] = {}  # what the model calls a language, where simmt does not know

    def between(self, source: str, target: str) -> str:
        return self.name.replace("{source}", source).replace("{target}", target)

    def place(self, source: str, target: str, workspace: Path) -> str:
        """What transformers loads it by."""
        name = self.between(source, target)
        return str(workspace / name) if paths.lies_in(name, paths.RESOURCES) else name


# Most need no more than their name.
Hub = Annotated[
    HubModel, BeforeValidator(lambda given: {"name": given} if isinstance(given, str) else given)
]
Names = Annotated[
    list[Name], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]


class AddedText(Params):
    # Its sentences are either about the training images, or in other files of the corpus.
    text: Literal["train", "captions", "descriptions"] | None = None
    files: str | None = None  # their stem
    select: PositiveInt | None = None  # keep so many, those most like the training set
    teacher: Names = []  # several translate as an ensemble
    policy: str = "full"
    beam: PositiveInt = 1

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if (self.text is None) == (self.files is None):
            raise ValueError("give either text or files, to say where its sentences come from.")
        if not self.teacher and (unused := sorted(self.model_fields_set & {"policy", "beam"})):
            raise ValueError(f"{unused[0]} is for a teacher. Name one, or remove it.")
        if self.beam > 1 and self.policy != "full":
            raise ValueError("beam search needs the whole sentence. Remove beam or policy.")
        return self

    @property
    def is_parallel(self) -> bool:
        return bool(self.teacher or self.files)
