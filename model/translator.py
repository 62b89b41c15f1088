"""Translating with a trained model, in batches or word by word."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, get_args

import torch
from torch import Tensor

from simmt.common.errors import InputError
from simmt.common.hardware import in_parallel
from simmt.model.decoding import NO_READ_HEAD, Hypothesis, Predictor, Search, beam_search
from simmt.model.ensemble import Ensemble, joined
from simmt.model.fast.choice import Precision, predictor_for
from simmt.model.folder import Model, check_same_detector, read_model, trusted_code
from simmt.model.inputs import RegionBatch, pad_regions, pad_words
from simmt.model.network import Network
from simmt.model.policies import Policy, WaitLearnt, WholeSentence, chosen_policy, is_built_in
from simmt.model.stream import MAX_WORDS, Stream, Translation
from simmt.model.vocabulary import EOS, Vocabulary, refuse_raw

BATCH_SENTENCES = 128
BATCH_WORDS = 4096
BEAM_ROWS = 1280
MOST_LOGITS = 2**25  # of one step; NLLB has a quarter of a million a row
MOST_KEPT = 2**28  # numbers, in the encodings that several policies share
USUAL_REGIONS = 36
FEWEST_FOR_A_CORE = 8  # sentences
DESCRIBES = "This model describes pictures, and translates nothing. Use `simmt describe`."

Sentence = str | Sequence[str]  # Moses tokens, in a list or joined by spaces
Folder = str | os.PathLike[str]
Batch = TypeVar("Batch")
Result = TypeVar("Result")


class Translator:
    """Reads and writes Moses tokens. It reads the whole sentence first, unless it is given `wait_k`
    or the name of a `policy`, such as "wait-1-to-2-65".

    A model that sees images needs `regions`: for each sentence a [regions, width] array, an entry
    of a `FeatureStore`, or None where there is no image. A text-only model ignores them.
    An entry of a store that another detector made is refused.

    On a CPU it decodes with a copy of the weights, which it makes again when they change. It
    cannot see a change that is made through `.data`.
    """

    def __init__(
        self,
        model: Model,
        *others: Model,
        precision: Precision = "float32",
        check_tokens: bool = False,
    ) -> None:
        """The pipeline makes its own tokens, so only `load` checks them by default."""
        if precision not in get_args(Precision):
            raise InputError(f"{precision!r} is not a precision. Use float32 or int8.")
        members = joined([model, *others])
        self._model = members[0]
        self._networks = [each.network for each in members]
        self._precision, self.check_tokens = precision, check_tokens
        self._prepared: tuple[object, Predictor] | None = None  # for which state of the networks
        if precision == "int8":  # not every model has it, and a refusal should come at once
            self._predictor()

    @classmethod
    def load(
        cls,
        folder: Folder | Sequence[Folder],
        device: str | torch.device = "cpu",
        *,
        workspace: Folder = ".",
        trust_code: bool = False,
        precision: Precision = "float32",
        check_tokens: bool = True,
    ) -> "Translator":
        """Several folders make an ensemble. A user's own fusion comes from `workspace`/plugins.

        Plugins from anywhere but a workspace of yours run only with `trust_code`. The `precision`
        "int8" is faster on a CPU, and changes a few words. `check_tokens` refuses raw text.
        """
        folders = [folder] if isinstance(folder, str | os.PathLike) else folder
        if not folders:
            raise InputError("There is no model to load. Name a folder.")
        device, workspace = torch.device(device), Path(workspace)
        vet = partial(trusted_code, trust_code=trust_code)
        models = [read_model(Path(each), device, workspace, vet) for each in folders]
        return cls(*models, precision=precision, check_tokens=check_tokens)

    @property
    def model(self) -> Model:
        """An ensemble's first member, or its first bidirectional one."""
        return self._model

    @property
    def source_lang(self) -> str:
        return self._model.source_lang

    @property
    def target_lang(self) -> str:
        return self._model.target_lang

    @property
    def features(self) -> dict[str, Any] | None:
        """The detector settings and weights digest of its features; None if it needs no image."""
        return self._model.features if self._model.network.fusion.needs_image else None

    @property
    def describes(self) -> bool:
        """Whether it writes from the picture alone. Its sentences must then be empty."""
        return self._model.network.config.describes

    @property
    def has_learnt_policy(self) -> bool:
        return len(self._networks) == 1 and self._model.read_head is not None

    @property
    def simultaneous_policy(self) -> str:
        """The name of the policy to use on text as it arrives, where nobody has chosen one."""
        if self._model.network.config.shape.bidirectional:
            return "full"
        return "wait-learnt-2" if self.has_learnt_policy else "wait-3"

    @property
    def attends(self) -> bool:
        """Whether `attention` has anything to give."""
        return len(self._networks) == 1 and self._model.network.fusion.attends

    @torch.inference_mode()
    def translate(
        self,
        sentences: Sequence[Sentence],
        wait_k: int | None = None,
        regions: Sequence[Any] | None = None,
        *,
        policy: str | Policy | None = None,
        beam: int = 1,
    ) -> list[Translation]:
        """A `beam` above 1 is for whole sentences."""
        decode, chosen = self._model.target_vocabulary.decode, self.checked_policy(wait_k, policy)
        if beam < 1:
            raise InputError(f"The size of the beam is {beam}. Give 1 or more.")
        if beam > 1 and chosen != WholeSentence():
            raise InputError(
                "Beam search needs the whole sentence. Remove the beam, or else the wait-k or the "
                "policy."
            )
        found = self._search(sentences, chosen, regions, None, beam)
        return [Translation(decode(best.ids), best.delays) for best, *_ in found]

    def under_any_policy(
        self, sentences: Sequence[Sentence], regions: Sequence[Any] | None = None
    ) -> Callable[[str | Policy], list[Translation]]:
        """`translate` as a function of the policy. It encodes just once, if memory allows."""
        sources, network = self._sources(sentences), self._predictor()
        config, decode = network.config, self._model.target_vocabulary.decode
        size = 2 * config.shape.decoder_layers * config.shape.width * sum(map(len, sources))
        size += USUAL_REGIONS * config.feature_width * len(sources)
        if size * len(self._networks) > MOST_KEPT:
            return lambda policy: self.translate(sentences, None, regions, policy=policy)

        def offer(rows: list[int], images: RegionBatch) -> Search:
            search = Search(self._model, network, images, WholeSentence())
            search.offer([sources[row] for row in rows], ended=True)
            return search

        def translate(policy: str | Policy) -> list[Translation]:
            def finish(_: list[int], offered: Search) -> list[Hypothesis]:
                (search := offered.under(chosen)).advance()
                return search.hypotheses

            chosen = self.checked_policy(None, policy)
            found = _by_row(_each_batch(finish, searches, _workers(network, chosen, len(sources))))
            return [Translation(decode(each.ids), each.delays) for each in found]

        workers = _workers(network, WholeSentence(), len(sources))
        batches = self._batches(sources, regions, _most_sentences(network, len(sources), workers))
        searches = [*_each_batch(offer, batches, workers)]
        return translate

    @torch.inference_mode()
    def n_best(
        self, sentences: Sequence[Sentence], size: int, regions: Sequence[Any] | None = None
    ) -> list[list[str]]:
        """For each whole sentence, up to `size` different translations from a beam, best first."""
        if size < 1:
            raise InputError(f"The size of the list is {size}. Give 1 or more.")
        decode = self._model.target_vocabulary.decode
        found = self._search(sentences, WholeSentence(), regions, None, size)
        return [list(dict.fromkeys(" ".join(decode(each.ids)) for each in made)) for made in found]

    @torch.inference_mode()
    def score(
        self,
        sentences: Sequence[Sentence],
        translations: Sequence[Sentence],
        wait_k: int | None = None,
        regions: Sequence[Any] | None = None,
        *,
        policy: str | Policy | None = None,
    ) -> list[float]:
        """Each translation's natural log-probability, its end included."""
        check_count(sentences, translations, "translations")
        targets = self._encode(translations, self._model.target_vocabulary)
        found = self._search(sentences, self.checked_policy(wait_k, policy), regions, targets)
        return [forced.log_probability for (forced,) in found]

    @torch.inference_mode()
    def attention(self, sentences: Sequence[Sentence], regions: Sequence[Any]) -> list[Tensor]:
        """For each sentence, its words' attention over its regions: [words, regions].

        That of a word in subwords is its last subword's.
        """
        network, found = self._model.network, {}
        for words, source, batch in self._whole_sources(sentences, regions):
            attention = network.encode(source, network.prepare(batch)).attention
            if attention is None:
                raise InputError("This model has no attention over regions. Load one that has.")
            for row, weights, real in zip(words, attention.cpu(), batch.mask.cpu(), strict=True):
                found[row] = weights[words[row]][:, real]
        return [found[row] for row in range(len(sentences))]

    @torch.inference_mode()
    def measures(
        self, sentences: Sequence[Sentence], regions: Sequence[Any]
    ) -> list[dict[str, list[float]]]:
        """For each sentence, the fusion's own numbers for each word, such as its `gate`."""
        network = self._model.network
        found: list[dict[str, list[float]]] = [{} for _ in sentences]
        for words, source, batch in self._whole_sources(sentences, regions):
            for name, values in network.measures(source, network.prepare(batch)).items():
                for row, each in zip(words, values.cpu(), strict=True):
                    found[row][name] = each[words[row]].tolist()
        return found

    @torch.inference_mode()
    def stream(
        self, wait_k: int | None = None, regions: Any = None, *, policy: str | Policy | None = None
    ) -> Stream:
        """Start one sentence. `regions` are those of its one image."""
        if self.describes:
            raise InputError(DESCRIBES)
        ((_, batch),) = self._batches([[]], None if regions is None else [regions])
        search = Search(self._model, self._predictor(), batch, self.checked_policy(wait_k, policy))
        return Stream(search, self._model, self.check_tokens)

    def _predictor(self) -> Predictor:
        state = [*map(_state_of, self._networks)]
        if self._prepared is None or self._prepared[0] != state:
            each = [predictor_for(network, self._precision) for network in self._networks]
            self._prepared = state, each[0] if len(each) == 1 else Ensemble(each)
        return self._prepared[1]

    def checked_policy(self, wait_k: int | None, policy: str | Policy | None) -> Policy:
        """It is refused if this model cannot follow it."""
        chosen = chosen_policy(wait_k, policy)
        if self._model.network.config.shape.bidirectional and chosen != WholeSentence():
            raise InputError("This model's encoder is bidirectional. Give it whole sentences.")
        if isinstance(chosen, WaitLearnt) and not self.has_learnt_policy:
            alone = "A learnt policy belongs to one model. Load just one, or choose another policy."
            raise InputError(alone if len(self._networks) > 1 else NO_READ_HEAD)
        return chosen

    def _encode(self, sentences: Sequence[Sentence], vocabulary: Vocabulary) -> list[list[int]]:
        if isinstance(sentences, str):
            raise InputError("Pass a list of sentences, not one string.")
        split = [s.split() if isinstance(s, str) else s for s in sentences]
        for words in split if self.check_tokens else ():
            refuse_raw(words, vocabulary)
        encoded = [vocabulary.encode(words) for words in split]
        for number, ids in enumerate(encoded, start=1):
            if len(ids) > MAX_WORDS:
                raise InputError(
                    f"Sentence {number} has {len(ids):,} {vocabulary.unit}; "
                    f"the limit is {MAX_WORDS:,}. Split it."
                )
        return encoded

    def _sources(self, sentences: Sequence[Sentence]) -> list[list[int]]:
        sources = self._encode(sentences, self._model.source_vocabulary)
        if self.describes and any(sources):
            raise InputError(DESCRIBES)
        return sources

    def _search(
        self,
        sentences: Sequence[Sentence],
        policy: Policy,
        regions: Sequence[Any] | None,
        targets: list[list[int]] | None,
        beam: int = 1,
    ) -> list[list[Hypothesis]]:
        """For each sentence, from the best."""
        sources, network = self._sources(sentences), self._predictor()

        def search_batch(rows: list[int], images: RegionBatch) -> list[list[Hypothesis]]:
            given = [sources[row] for row in rows]
            if beam > 1:
                return beam_search(self._model, network, given, images, beam)
            search = Search(self._model, network, images, policy)
            search.offer(given, ended=True)
            forced = [[*targets[row], EOS] for row in rows] if targets else None
            search.advance(pad_words(forced, search.device) if forced else None)
            return [[each] for each in search.hypotheses]

        workers = _workers(network, policy, len(sources))
        most = _most_sentences(network, len(sources), workers, beam)
        return _by_row(_each_batch(search_batch, self._batches(sources, regions, most), workers))

    def _whole_sources(
        self, sentences: Sequence[Sentence], regions: Sequence[Any]
    ) -> Iterator[tuple[dict[int, list[int]], Tensor, RegionBatch]]:
        """Batches: the positions of each row's words, the padded ids, and the regions."""
        if len(self._networks) > 1:
            raise InputError("Each model of an ensemble looks in its own way. Load one of them.")
        vocabulary = self._model.source_vocabulary
        sources = self._encode(sentences, vocabulary)
        for rows, batch in self._batches(sources, regions):
            source = pad_words([[*sources[row], EOS] for row in rows], self._model.network.device)
            yield {row: vocabulary.last_subwords(sources[row]) for row in rows}, source, batch

    def _batches(
        self, sources: list[list[int]], regions: Sequence[Any] | None, most: int = BATCH_SENTENCES
    ) -> Iterator[tuple[list[int], RegionBatch]]:
        """Rows of similar length, with their regions."""
        network = self._model.network
        width = network.config.feature_width
        if width and network.fusion.needs_image and regions is None:
            raise InputError("This model needs an image. Pass its features as `regions`.")
        if not width or regions is None:
            regions = [None] * len(sources)
        check_count(sources, regions, "images")
        order = sorted(range(len(sources)), key=lambda row: -len(sources[row]))
        while order:
            size = min(most, BATCH_WORDS // (len(sources[order[0]]) + 1))
            rows, order = order[:size], order[size:]
            images = [regions[row] for row in rows]
            for image in images:
                if self._model.features and (origin := getattr(image, "provenance", None)):
                    check_same_detector(self._model.features, origin)
            yield rows, pad_regions(images, width, network.device)


def _most_sentences(network: Predictor, sentences: int, workers: int, beam: int = 1) -> int:
    """In a batch."""
    most_rows = min(BEAM_ROWS, MOST_LOGITS // network.config.target_size)
    return min(BATCH_SENTENCES, -(-sentences // workers), -(-most_rows // beam))


def _each_batch(
    work: Callable[[list[int], Batch], Result],
    batches: Iterable[tuple[list[int], Batch]],
    workers: int,
) -> Iterator[tuple[list[int], Result]]:
    """Batches and results each come after their rows."""

    @torch.inference_mode()
    def one(batch: tuple[list[int], Batch]) -> tuple[list[int], Result]:
        return batch[0], work(*batch)

    return map(one, batches) if workers == 1 else in_parallel(one, batches, workers)


def _by_row(batches: Iterable[tuple[list[int], list[Result]]]) -> list[Result]:
    found = {row: each for batch in batches for row, each in zip(*batch, strict=True)}
    return [found[row] for row in range(len(found))]


def _state_of(network: Network) -> object:
    """It changes when the weights are moved, replaced or trained."""
    weights = [(p.data_ptr(), p.is_inference() or p._version) for p in network.parameters()]
    return network.training, weights


def _workers(network: Predictor, policy: Policy, sentences: int) -> int:
    """`Network` uses all cores by itself, and a user's own policy need not be safe in threads."""
    members = network.members if isinstance(network, Ensemble) else [network]
    if any(isinstance(each, Network) for each in members) or not is_built_in(policy):
        return 1
    return max(1, min(torch.get_num_threads(), sentences // FEWEST_FOR_A_CORE))


def check_count(sentences: Sequence[object], others: Sequence[object], what: str) -> None:
    if len(sentences) != len(others):
        raise InputError(
            f"{len(sentences)} sentences came with {len(others)} {what}. Give one each."
        )
