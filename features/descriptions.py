"""A text about a picture in place of its pixels: each word is a region, through a text encoder."""

import re
from collections.abc import Iterable
from dataclasses import replace
from threading import Lock

import numpy as np
import torch
from numpy.typing import NDArray

from simmt.common.errors import InputError, first_line, name_some
from simmt.features.extractor import BaseExtractor, EncodedImage, numpy_regions, tensor_digest
from simmt.features.hub import locate_text_encoder
from simmt.features.kernels import speed_up_linear_layers
from simmt.features.regions import NO_SIZE, Regions
from simmt.features.settings import DEFAULT_WEIGHTS, DESCRIPTIONS, ExtractorSettings

MARKS = r""",;.:!?"'«»()[\]{}*_\u2010-\u2027-"""  # the range has dashes and quotation marks
# From a letter or digit to the next space or comma, less the marks at its end.
WORD = re.compile(rf"[^\W_](?:(?:[^\s,;]|(?<=\d),(?=\d))*[^\s{MARKS}])?")
MOST_TOKENS = 512
REMEDY = (
    f"Name a text encoder on the Hugging Face hub, such as {DEFAULT_WEIGHTS[DESCRIPTIONS]}, or a "
    "folder with such a model's files."
)


class DescriptionExtractor(BaseExtractor):
    """A word's vector is the mean of its subwords' last states, in the whole description."""

    def __init__(self, settings: ExtractorSettings, device: torch.device) -> None:
        import transformers

        transformers.logging.set_verbosity_error()  # its loading report is checked below instead
        transformers.logging.disable_progress_bar()
        self.settings = settings.model_copy(update={"weights": (name := settings.weights_name)})
        self.device, self.object_labels, self._ids = device, [], dict[str, int]()
        self._tokenizing = Lock()  # a tokenizer may not be shared among threads
        folder = locate_text_encoder(name)
        try:
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(
                folder, trust_remote_code=False
            )
            network, report = transformers.AutoModelForTextEncoding.from_pretrained(
                folder,
                use_safetensors=True,
                trust_remote_code=False,
                output_loading_info=True,
                dtype="float32",
            )
            if missing := sorted(k for k in report["missing_keys"] if not k.startswith("pooler.")):
                raise InputError(f"{name} lacks the tensors {name_some(missing)}. {REMEDY}")
            network.pooler = None  # unused, and random where the checkpoint has none
            subwords = "\n".join(map(str, sorted(self._tokenizer.get_vocab().items()))).encode()
            vocabulary = torch.frombuffer(bytearray(subwords), dtype=torch.uint8)
            self.weights_digest = tensor_digest(network.state_dict() | {"subwords": vocabulary})
            positions = getattr(network.config, "max_position_embeddings", MOST_TOKENS)
            self._most_tokens = min(self._tokenizer.model_max_length, positions)
            self._network = network.eval().to(device)
            if device.type == "cpu":
                speed_up_linear_layers(network)
            self.read("A trial.")
        except InputError:
            raise
        except Exception as error:  # hundreds of models share no base
            raise InputError(f"Cannot run {name} ({first_line(error)}). {REMEDY}") from None

    def words(self, description: str) -> list[str]:
        """The label of each of its regions."""
        return WORD.findall(description)

    @torch.inference_mode()
    def read(self, description: str) -> EncodedImage:
        with self._tokenizing:
            given = self._tokenizer(description, return_offsets_mapping=True, return_tensors="pt")
        starts, ends = given.pop("offset_mapping")[0].T
        if len(starts) > self._most_tokens:
            raise InputError(
                f"The description has {len(starts):,} subwords, and its encoder reads at most "
                f"{self._most_tokens:,}. Shorten it."
            )
        states = self._network(**given.to(self.device)).last_hidden_state[0]
        words = torch.tensor([word.span() for word in WORD.finditer(description)]).view(-1, 2)
        is_in = ((starts < words[:, 1:]) & (ends > words[:, :1])).to(states)  # [words, subwords]
        means = is_in @ states / is_in.sum(dim=1, keepdim=True).clamp(min=1)
        return EncodedImage(means, NO_SIZE, NO_SIZE)

    def detect(self, image: EncodedImage) -> Regions:
        return numpy_regions(NO_SIZE, features=image.feature_map)

    def learn_labels(self, descriptions: Iterable[str]) -> None:
        """A store's labels are the words of all its descriptions."""
        self.object_labels = sorted({word for each in descriptions for word in self.words(each)})
        self._ids = {word: number for number, word in enumerate(self.object_labels)}

    def labelled(self, regions: Regions, description: str) -> Regions:
        ids = np.array([self._ids[word] for word in self.words(description)], dtype=np.int64)
        return replace(regions, object_ids=ids)

    def encode(self, pixels: NDArray[np.uint8]) -> EncodedImage:
        raise InputError("This detector reads a description of a picture. Give that instead.")

    def pool(self, image: EncodedImage, boxes: NDArray[np.float32]) -> Regions:
        raise InputError("A description has no places, so it cannot describe given boxes.")
