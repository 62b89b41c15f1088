"""A translator of the library transformers, turned into a model of ours."""

import math
import re
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from simmt.common.errors import InputError, first_line, name_some
from simmt.common.moses import without_region
from simmt.features.hub import locate_translator
from simmt.model.config import HubLayers, NetworkConfig, Shape
from simmt.model.folder import Model
from simmt.model.hub.network import UNWANTED, HubNetwork
from simmt.model.hub.vocabulary import FIRST_PIECE, WORD_START, HubVocabulary
from simmt.model.inputs import stack_regions
from simmt.model.vocabulary import BOS, EOS
from simmt.pipeline.plan.hub import T5_NAMES, HubModel

NLLB_CODES = {"en": "eng_Latn", "de": "deu_Latn", "fr": "fra_Latn", "cs": "ces_Latn"}
NLLB_CODE, MARIAN_CODE = re.compile("([a-z]{3}_[A-Z][a-z]{3})"), re.compile(">>(.+)<<")
# Our name for each matrix of a layer's part, by the library's.
MATRICES = {"q": "query", "k": "key", "v": "value", "o": "output", "out": "output"}
MATRICES |= {"wi": "widen", "wi_0": "widen", "wi_1": "gate", "wo": "output"}
MATRICES |= {"fc1": "widen", "fc2": "output"}
TRIAL_LENGTH, ROUNDING = 20, 1e-3  # the second as a share of the logits' size

Kind = TypeVar("Kind", bound=HubNetwork)


class Pretrained:
    """Its files are located at once, and loaded only when they are needed."""

    def __init__(self, model: HubModel, langs: tuple[str, str], workspace: Path) -> None:
        self.name, self._codes, self.langs = model.between(*langs), model.codes, langs
        self.folder = locate_translator(model.place(*langs, workspace))
        self.source_lang, self.target_lang = langs

    def model(self, source_forms: Mapping[str, str], target_forms: Mapping[str, str]) -> Model:
        size = (network := self.network(HubNetwork)).config.target_size
        source = HubVocabulary(self.tokenizer, size)
        target = HubVocabulary(self.tokenizer, size, is_target=True)
        source.add_forms(source_forms)
        target.add_forms(target_forms)
        return Model(network, source, target, *self.langs)

    @torch.no_grad()
    def network(self, kind: type[Kind]) -> Kind:
        """It computes what the library does, or else it is refused."""
        config = self._config()
        try:
            network = kind(config).eval()
            network.load_state_dict(self._weights(network))
            self._compare(network)
        except (RuntimeError, KeyError, ValueError) as error:
            raise InputError(
                f"{self.name} is built in a way that simmt does not know ({first_line(error)}). "
                "Name another model."
            ) from None
        del self._library  # as large again as the network
        return network

    def _config(self) -> NetworkConfig:
        prompt, start = self._prompt_and_start
        library, tokenizer = self._library, self.tokenizer
        given, is_t5 = library.config, library.config.model_type == "t5"
        width, heads = given.d_model, given.num_attention_heads
        if is_t5:
            sizes = given.num_layers, given.num_decoder_layers, width, given.d_ff
            dropouts = (given.dropout_rate,) * 3
        else:
            sizes = given.encoder_layers, given.decoder_layers, width, given.encoder_ffn_dim
            dropouts = given.dropout, given.attention_dropout, given.activation_dropout
        table, output = library.get_input_embeddings().weight, library.lm_head.weight
        hub = HubLayers(
            self.name,
            given.model_type,
            heads,
            head_width=given.d_kv if is_t5 else width // heads,
            activation=given.dense_act_fn if is_t5 else given.activation_function,
            is_gated=is_t5 and given.is_gated_act,
            is_tied=table.equal(output),
            epsilon=given.layer_norm_epsilon if is_t5 else 1e-5,
            embedding_scale=width**0.5 if not is_t5 and given.scale_embedding else 1.0,
            output_scale=width**-0.5 if is_t5 and given.scale_decoder_outputs else 1.0,
            positions=len(self._positions(library.get_encoder())),
            prompt=self._ours(tokenizer(prompt)["input_ids"][:-1]),  # less the sentence's end
            start=self._ours(start),
        )
        # The heads of flan-t5-small do not divide its width, as those of a `Shape` must.
        shape, size = Shape(*sizes, math.gcd(width, heads), *dropouts), FIRST_PIECE + len(table)
        return NetworkConfig(shape, size, size, hub=hub, rereads=True)

    def _ours(self, ids: list[int]) -> list[int]:
        return [EOS if each == self.tokenizer.eos_token_id else FIRST_PIECE + each for each in ids]

    def _rows(self) -> Tensor:
        """For each of our ids, the library's. Padding stands in for those that it never writes."""
        end, pad = self.tokenizer.eos_token_id, self.tokenizer.pad_token_id
        own = torch.arange(len(self._library.get_input_embeddings().weight))
        rows = torch.cat([torch.full((FIRST_PIECE,), pad), own.where(own != end, pad)])
        rows[EOS] = end
        return rows

    def _weights(self, network: HubNetwork) -> dict[str, Tensor]:
        library, rows = self._library, self._rows()
        pieces = [""] * FIRST_PIECE + HubVocabulary(self.tokenizer, len(rows)).open_subwords
        begins = torch.tensor([piece.startswith(WORD_START) for piece in pieces])
        if not begins.any():
            raise ValueError("its tokeniser does not mark where a word starts")
        goes_on = torch.tensor([*map(bool, pieces)]) & ~begins
        begins[EOS] = True
        bias = getattr(library, "final_logits_bias", torch.zeros(1, len(rows)))[0]
        weights = {
            "table": library.get_input_embeddings().weight[rows],
            "output_bias": bias[rows],
            "begins": torch.where(begins, 0.0, UNWANTED),
            "goes_on": torch.where(goes_on, 0.0, UNWANTED),
            "ends": UNWANTED * torch.tensor([piece == WORD_START for piece in pieces]),
        }
        if not network.hub.is_tied:
            weights["output_table"] = library.lm_head.weight[rows]
        for side, theirs in (("source", library.get_encoder()), ("target", library.get_decoder())):
            weights[f"{side}_stack.positions"] = self._positions(theirs)
            for name, module in _modules(theirs, network.source_stack.is_post_norm):
                weights |= module.state_dict(prefix=f"{side}_stack.{name}.")
        return weights

    def _positions(self, stack: Any) -> Tensor:
        given = self._library.config
        if given.model_type == "t5":
            reach = given.relative_attention_max_distance
            attention = stack.block[0].layer[0].SelfAttention
            table: Tensor = attention.compute_bias(reach + 1, 2 * reach + 1)[0, :, reach].T
        elif given.model_type == "marian":
            table = stack.embed_positions.weight
        else:
            table = stack.embed_positions.weights[given.pad_token_id + 1 :]
        return table

    def _compare(self, network: HubNetwork) -> None:
        """Hundreds of models share these three kinds, and some have a feature of their own."""
        rows, pieces = self._rows(), (network.goes_on == 0).nonzero()[:, 0]
        source, target = pieces[:TRIAL_LENGTH][None], pieces[-TRIAL_LENGTH:][None]
        expected = self._library(
            input_ids=rows[torch.cat([network.prompt[None], source], dim=1)],
            decoder_input_ids=rows[torch.cat([network.start[None], target], dim=1)],
        ).logits[0, -1, rows]
        encoded = network.encode(source, stack_regions([None], 0))
        target = nn.functional.pad(target, (1, 0), value=BOS)
        states, _ = network.decode(target, encoded, encoded.read[:, None])
        found = nn.functional.linear(states[0, -1], *network.output_layer())
        if not (found - expected).norm() <= ROUNDING * expected.norm():
            raise ValueError("it gives other scores here than in transformers")

    @cached_property
    def _prompt_and_start(self) -> tuple[str, list[int]]:
        """How each family of models is told the languages."""
        config, tokenizer = self._library.config, self.tokenizer
        start = [self._library.generation_config.decoder_start_token_id]
        if config.model_type == "t5":
            return self._t5_prompt(), start
        if config.model_type == "marian":
            return self._marian_prompt(), start
        if config.model_type != "m2m_100":
            raise InputError(
                f"{self.name} is of the kind {config.model_type}. Use Marian, NLLB, M2M100 or T5."
            )
        # NLLB has the network of M2M100, but other codes.
        if tokens := getattr(tokenizer, "lang_code_to_token", None):
            codes = self._coded({code: code for code in tokens})
        else:
            tokens, codes = self._code_tokens(NLLB_CODE), self._coded(NLLB_CODES)
        for code in codes:
            self._check_code(code, tokens)
        tokenizer.src_lang = codes[0]
        return "", [*start, tokenizer.convert_tokens_to_ids(tokens[codes[1]])]

    def _t5_prompt(self) -> str:
        source, target = self._coded(T5_NAMES)
        prompt = f"translate {source} to {target}: "
        tasks = getattr(self._library.config, "task_specific_params", None) or {}
        taught = [task.get("prefix") for name, task in tasks.items() if "translation" in name]
        if taught and prompt not in taught and not self._codes:
            raise InputError(
                f"{self.name} does not list {source} to {target} among its tasks. Name another "
                "model. If it can translate that all the same, name the languages in its `codes`."
            )
        return prompt

    def _marian_prompt(self) -> str:
        """A model with several targets is told which. Most name their languages too."""
        langs = self.source_lang, self.target_lang
        own = self.tokenizer.source_lang, self.tokenizer.target_lang
        source, target = (self._codes.get(lang, without_region(lang)) for lang in langs)
        tokens = self._code_tokens(MARIAN_CODE)
        # Longer names are families of languages, or codes of another standard.
        pairs = [(source, own[0])] if tokens else zip((source, target), own, strict=True)
        if any(len(name or "") == 2 and name != code for code, name in pairs):
            raise InputError(
                f"{self.name} translates {own[0]} to {own[1]}, not {source} to {target}. Name "
                "another model, or give its names for the languages in its `codes`."
            )
        if len(tokens) < 2 and (self.target_lang not in self._codes or target == own[1]):
            return ""
        self._check_code(target, tokens)
        return f"{tokens[target]} "

    def _code_tokens(self, form: re.Pattern[str]) -> dict[str, str]:
        matches = map(form.fullmatch, self.tokenizer.get_vocab())
        return {match[1]: match[0] for match in matches if match}

    def _check_code(self, code: str, known: Collection[str]) -> None:
        if code not in known:
            listed = f"It has {name_some(sorted(known))}" if known else "It takes no code"
            raise InputError(f"{self.name} knows no language {code}. {listed}. Mend its `codes`.")

    def _coded(self, usual: dict[str, str]) -> list[str]:
        codes = usual | self._codes
        langs = [
            x if x in codes else without_region(x) for x in (self.source_lang, self.target_lang)
        ]
        if unknown := [lang for lang in langs if lang not in codes]:
            raise InputError(
                f"simmt does not know what {self.name} calls {unknown[0]}, if it has that language "
                "at all. Give the name in its `codes`, or leave the language out with `langs`."
            )
        return [codes[lang] for lang in langs]

    @cached_property
    def tokenizer(self) -> Any:
        return self._loaded("AutoTokenizer")

    @cached_property
    def _library(self) -> Any:
        return self._loaded("AutoModelForSeq2SeqLM", dtype="float32").eval()

    def _loaded(self, kind: str, **options: str) -> Any:
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            loader = getattr(transformers, kind)
            return loader.from_pretrained(self.folder, trust_remote_code=False, **options)
        except Exception as error:  # hundreds of models share no base
            raise InputError(
                f"Cannot load {self.name} as a translator ({first_line(error)}). Name a Marian, "
                "NLLB, M2M100 or T5 model. Marian needs simmt's extra `marian`."
            ) from None


def _modules(theirs: Any, is_post_norm: bool) -> Iterator[tuple[str, nn.Module]]:
    """The matrices and norms of the library's encoder or decoder, under our names.

    Both list their parts in the order in which they run.
    """
    place, norms = 0, []
    for name, module in theirs.named_modules():
        if isinstance(module, nn.Linear):
            own = MATRICES[name.rpartition(".")[2].removesuffix("_proj")]
            yield f"parts.{place}.{own}", module
            place += own == "output"
        elif name.endswith("layer_norm"):
            norms.append(module)
    names = [f"norms.{n}" for n in range(is_post_norm, place)]
    yield from zip([*names, "norm"], norms, strict=True)
