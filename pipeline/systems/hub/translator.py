"""A pretrained translator of the library transformers, on whole sentences or under wait-k."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from simmt.common.errors import InputError, name_some
from simmt.common.moses import tokenize, without_region
from simmt.features.hub import TRANSLATOR_FILES, TRANSLATOR_WEIGHTS, locate_translator
from simmt.features.kernels import speed_up_linear_layers
from simmt.model.text.reader import words_of
from simmt.pipeline.runtime.cache import content_key, files_key
from simmt.pipeline.systems.hub.params import HubModel

BATCH = 32
WORD_START = "\N{LOWER ONE EIGHTH BLOCK}"  # SentencePiece's mark
LONGEST_WORD, MOST_IDS = 12, 400
STOPS = set(".!?")
T5_NAMES = {"en": "English", "de": "German", "fr": "French", "ro": "Romanian"}
NLLB_CODES = {"en": "eng_Latn", "de": "deu_Latn", "fr": "fra_Latn", "cs": "ces_Latn"}
NLLB_CODE, MARIAN_CODE = re.compile("([a-z]{3}_[A-Z][a-z]{3})"), re.compile(">>(.+)<<")


class HubTranslation(NamedTuple):
    text: str  # cased and detokenised
    tokens: list[str]
    delays: list[int]  # of each token, in source tokens


class HubTranslator:
    """The network is loaded when it is first needed, as its translations may all be cached."""

    def __init__(
        self, model: HubModel, langs: tuple[str, str], workspace: Path, device: torch.device
    ) -> None:
        self.name, self._codes = model.between(*langs), model.codes
        self._folder, self._device = locate_translator(model.place(*langs, workspace)), device
        self.source_lang, self.target_lang = langs

    @cached_property
    def key(self) -> str:
        patterns = (*TRANSLATOR_FILES, *TRANSLATOR_WEIGHTS)
        files = sorted(file for pattern in patterns for file in self._folder.glob(pattern))
        return content_key(files_key(files), self.source_lang, self.target_lang, self._codes)

    @torch.inference_mode()
    def translate(
        self, lines: Sequence[str], wait_k: int | None = None, beam: int = 1
    ) -> list[HubTranslation]:
        """Under wait-k it goes on from what it has written, each time on a longer source."""
        prefixes = [source_prefixes(line, self.source_lang) for line in lines]
        ids: list[list[int]] = [[] for _ in lines]
        delays: list[list[int]] = [[] for _ in lines]
        early = list(range(len(lines))) if wait_k else []
        while early := [n for n in early if len(delays[n]) + (wait_k or 0) < len(prefixes[n])]:
            read = {row: len(delays[row]) + (wait_k or 0) for row in early}
            sources = {row: prefixes[row][count - 1] for row, count in read.items()}
            for row, word in self._continued(sources, ids, one_word=True).items():
                ids[row] += word
                written = len(self._tokens(ids[row]))
                if written <= len(delays[row]):  # it wrote nothing, so it waits for the end
                    early.remove(row)
                delays[row] += [read[row]] * (written - len(delays[row]))
        whole = {row: lines[row] for row in range(len(lines)) if prefixes[row]}
        for row, rest in self._continued(whole, ids, one_word=False, beam=beam).items():
            ids[row] += rest
        made = []
        for each, before, source in zip(ids, delays, prefixes, strict=True):
            tokens = self._tokens(each)
            padded = (before + [len(source)] * len(tokens))[: len(tokens)]
            made.append(HubTranslation(self._text(each), tokens, padded))
        return made

    def _text(self, ids: list[int]) -> str:
        return " ".join(self._tokenizer.decode(ids, skip_special_tokens=True).split())

    def _tokens(self, ids: list[int]) -> list[str]:
        return tokenize(self._text(ids), self.target_lang)

    def _continued(
        self, sources: dict[int, str], written: list[list[int]], one_word: bool, beam: int = 1
    ) -> dict[int, list[int]]:
        """For each of those rows, the ids that follow."""
        groups = defaultdict(list)  # a batch's rows must have written equally much
        for row in sorted(sources, key=lambda row: len(sources[row])):
            groups[len(written[row])].append(row)
        found: dict[int, list[int]] = {}
        for rows in (g[n : n + BATCH] for g in groups.values() for n in range(0, len(g), BATCH)):
            given = [sources[row] for row in rows], [written[row] for row in rows]
            found |= dict(zip(rows, self._generate(*given, one_word, beam), strict=True))
        return found

    def _generate(
        self, sources: list[str], written: list[list[int]], one_word: bool, beam: int
    ) -> list[list[int]]:
        prompt, start = self._prompt_and_start
        texts = [prompt + source for source in sources]
        inputs = self._tokenizer(texts, padding=True, return_tensors="pt").to(self._device)
        begun = torch.tensor([start + ids for ids in written], device=self._device)
        first, end = begun.shape[1], self._tokenizer.eos_token_id

        limits = (2 * inputs["attention_mask"].sum(dim=1) + 10).clamp(max=MOST_IDS)

        def keep_to_words(ids: Tensor, scores: Tensor) -> Tensor:
            is_due = limits.repeat_interleave(beam) <= ids.shape[1] - first
            if ids.shape[1] == first and written[0]:  # a word that was released cannot grow
                scores = scores.masked_fill(~self._may_follow_a_word, -torch.inf)
            if one_word and ids.shape[1] == first:  # the source goes on, so must the translation
                scores = scores.masked_fill(self._ends_sentence, -torch.inf)
            elif one_word:
                is_due |= (self._may_follow_a_word | self._ends_sentence)[scores.argmax(dim=1)]
            # Not +inf for the end, which a config's `renormalize_logits` would turn into NaN.
            scores[is_due] = -torch.inf
            scores[is_due, end] = 0
            return scores

        made = self._network.generate(
            input_ids=inputs["input_ids"],
            attention_mask=inputs["attention_mask"],
            decoder_input_ids=begun,
            logits_processor=[keep_to_words],
            max_new_tokens=LONGEST_WORD if one_word else MOST_IDS,
            num_beams=beam,
            do_sample=False,
        )
        return [ids[: [*ids, end].index(end)] for ids in made[:, first:].tolist()]

    @cached_property
    def _pieces(self) -> list[str]:
        size = self._network.get_output_embeddings().weight.shape[0]
        known = self._tokenizer.convert_ids_to_tokens(range(min(size, len(self._tokenizer))))
        return [piece or "" for piece in known] + [""] * (size - len(known))

    @cached_property
    def _ends_sentence(self) -> Tensor:
        end = self._tokenizer.eos_token
        marks = [piece == end or bool(STOPS & set(piece)) for piece in self._pieces]
        return torch.tensor(marks, device=self._device)

    @cached_property
    def _may_follow_a_word(self) -> Tensor:
        """Punctuation may, as it is a token of its own for Moses. A hyphen is not, here."""
        end = self._tokenizer.eos_token
        marks = [p == end or p[:1] in (WORD_START, *",.;:!?") for p in self._pieces]
        return torch.tensor(marks, device=self._device)

    @cached_property
    def _prompt_and_start(self) -> tuple[str, list[int]]:
        """How each family of models is told the languages."""
        config, tokenizer = self._network.config, self._tokenizer
        start = [self._network.generation_config.decoder_start_token_id]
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
        tasks = getattr(self._network.config, "task_specific_params", None) or {}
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
        own = self._tokenizer.source_lang, self._tokenizer.target_lang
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
        matches = map(form.fullmatch, self._tokenizer.get_vocab())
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
    def _tokenizer(self) -> Any:
        return self._loaded("AutoTokenizer")

    @cached_property
    def _network(self) -> Any:
        network = self._loaded("AutoModelForSeq2SeqLM", dtype="float32").eval().to(self._device)
        # Marian would force its end token into a word that reaches the limit.
        network.generation_config.update(forced_eos_token_id=None, max_length=None)
        if self._device.type == "cpu":
            speed_up_linear_layers(network)
        return network

    def _loaded(self, kind: str, **options: str) -> Any:
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            loader = getattr(transformers, kind)
            return loader.from_pretrained(self._folder, trust_remote_code=False, **options)
        except Exception as error:  # hundreds of models share no base
            reason = str(error).strip().partition("\n")[0]
            raise InputError(
                f"Cannot load {self.name} as a translator ({reason}). Name a Marian, NLLB, "
                "M2M100 or T5 model. Marian needs simmt's extra `marian`."
            ) from None


def source_prefixes(line: str, lang: str) -> list[str]:
    """The raw text of its first token, of its first two, and so on."""
    prefixes = [""]
    for word in words_of(line, lang):
        prefixes.append(prefixes[-1] + " " * word.spaced + word.text)
    return prefixes[1:]
