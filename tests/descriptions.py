"""A tiny random text encoder, and a model that reads descriptions through it."""

from string import ascii_lowercase

import torch

from simmt.features.detectors import open_extractor
from simmt.features.settings import ExtractorSettings
from tests.models import FEATURE_WIDTH
from tests.stores import save_model

SUBWORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", ",", *ascii_lowercase]
SUBWORDS += [f"##{letter}" for letter in ascii_lowercase]


def save_text_encoder(folder, seed=0):
    """It spells every word letter by letter."""
    from transformers import BertConfig, BertModel, BertTokenizer

    torch.manual_seed(seed)
    sizes = {"num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    config = BertConfig(
        vocab_size=len(SUBWORDS), hidden_size=FEATURE_WIDTH, max_position_embeddings=99, **sizes
    )
    BertModel(config, add_pooling_layer=False).save_pretrained(folder)
    BertTokenizer({subword: n for n, subword in enumerate(SUBWORDS)}).save_pretrained(folder)
    return folder


def open_reader(encoder, **settings):
    settings = ExtractorSettings(detector="descriptions", weights=str(encoder), **settings)
    return open_extractor(settings, torch.device("cpu"))


def save_reading_model(folder):
    reader = open_reader(save_text_encoder(folder.with_name("encoder")))
    return save_model(folder, reader.provenance() | {"dtype": "float16"})
