"""What clients send and get. The OpenAPI docs are made from these."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, field_validator

from simmt.pipeline.tools.server.limits import Limits

DESCRIPTION_CHARACTERS = 600  # in any script, they fit in the address of a stream
Name = Annotated[str, Field(max_length=300)]
Text = Annotated[str, Field(min_length=0)]  # with a constraint, pydantic refuses invalid Unicode


class Choices(BaseModel):
    model_config = ConfigDict(extra="forbid")

    model: Name | None = Field(
        None,
        description="A name from /about. Default: the first model that uses a picture or a "
        "description if one is given, or else the first that needs neither.",
    )
    wait_k: int | None = Field(None, ge=1, le=10**6, description="Words to read before writing.")
    policy: Name | None = Field(None, description="In place of wait_k, such as wait-1-to-2-65.")
    picture: Name | None = Field(None, description="An id from POST /pictures.")
    description: Annotated[str, Field(max_length=DESCRIPTION_CHARACTERS)] | None = Field(
        None, description="A text about the picture, for a model that reads one in its place."
    )


class Batch(Choices):
    """Without `wait_k` or `policy`, the model reads each sentence whole."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"text": ["A blue heart lies next to a red cross."], "wait_k": 2}]
        }
    )

    text: list[Text] = Field(
        fail_fast=True, description="Raw texts, each of any number of sentences."
    )

    @field_validator("text", mode="before")
    @classmethod
    def _listed(cls, text: object) -> object:
        return [text] if isinstance(text, str) else text


class Translated(BaseModel):
    text: str
    words: list[str] = Field(description="The text's words and marks, each with any space before.")
    delays: list[int] = Field(description="For each of them, the source words that had been read.")


class Translations(BaseModel):
    model: str
    translations: list[Translated]


class StreamChoices(Choices):
    attention: bool = False


class Fragment(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: Text = ""
    finish: bool = False


class Released(Translated):
    read: list[str]
    ignored: list[str]  # those of `read` that came after the model had ended its sentence
    may_end: bool  # only the next word can tell whether the last one ended a sentence
    attention: list[list[float]] | None
    labels: list[str] | None = None  # with a description, the words that `attention` is over


class FoundRegions(BaseModel):
    boxes: list[list[float]] | None = Field(description="Left, top, right and bottom, in pixels.")
    labels: list[str] | None


class PictureDescription(BaseModel):
    id: str
    width: int
    height: int
    regions: dict[str, FoundRegions] = Field(description="For each model that uses pictures.")


class ModelDescription(BaseModel):
    name: str
    source_lang: str
    target_lang: str
    needs_picture: bool
    needs_description: bool
    has_attention: bool
    is_simultaneous: bool
    has_learnt_policy: bool
    simultaneous_policy: str = Field(description="The one that the page starts with.")


class About(BaseModel):
    models: list[ModelDescription]
    samples: list[str] = Field(description="The pictures at /samples/0, /samples/1 and so on.")
    limits: Limits


class Refusal(BaseModel):
    detail: str = Field(description="What is wrong, and what to do about it.")
