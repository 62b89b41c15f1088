"""Translating raw text into cased, detokenised text, in batches or as it arrives."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from typing import Any, TypeVar

import torch
from torch import Tensor

from simmt.common.errors import InputError
from simmt.common.moses import abbreviations, without_region
from simmt.model.fast.choice import Precision
from simmt.model.policies import Policy
from simmt.model.stream import Stream, Translation
from simmt.model.text.reader import End, Reader, Word, unescape, words_of
from simmt.model.text.source import Knowledge, Source
from simmt.model.text.writer import Piece, TextTranslation, Writer
from simmt.model.translator import Folder, Sentence, Translator, check_count
from simmt.model.vocabulary import refuse_raw

Text = TypeVar("Text")
Sentences = list[tuple[Source, End]]  # of one text


class TextStream:
    """Any number of sentences, in any fragments. Open it with `TextTranslator.stream`."""

    def __init__(
        self,
        reader: Reader,
        knowledge: Knowledge,
        writer: Writer,
        open_sentence: Callable[[], Stream],
        attend: Callable[[list[str]], Tensor] | None,
    ) -> None:
        self._reader, self._knowledge, self._writer = reader, knowledge, writer
        self._open_sentence, self._attend = open_sentence, attend
        self._sentence: Stream | None = open_sentence()  # so that bad arguments show at once
        self._sources = [Source(knowledge)]
        self._pieces: list[Piece] = []
        self.source_words: list[str] = []  # as typed, each with any space before it
        self.ignored_words: list[str] = []  # those that came after the model had ended its sentence

    @property
    def translation(self) -> TextTranslation:
        """All that has been written so far."""
        return TextTranslation(list(self._pieces))

    def push(self, fragment: str) -> list[Piece]:
        """Give more text. Returns the pieces that it releases."""
        return self._release(self._reader.read(fragment))

    def finish(self) -> list[Piece]:
        """End the sentence, and return the rest of its translation. Another may follow."""
        return self._release(self._reader.read("", ended=True))

    def attention(self, start: int = 0) -> list[list[float]] | None:
        """The attention of each of `source_words[start:]` over the regions, if there is any.

        The words of a name share theirs, and a symbol that the model does not see has none.
        """
        if self._attend is None:
            return None
        rows: list[list[float]] = []
        for source in self._sources:
            if words := source.words[max(start, 0) :]:
                found = self._attend(source.tokens)
                none = [0.0] * found.shape[1]
                rows += [none if place is None else found[place].tolist() for _, place in words]
            start -= len(source.words)
        return rows

    def _release(self, items: Iterable[list[Word] | End]) -> list[Piece]:
        before = len(self._pieces)
        for item in items:
            source = self._sources[-1]
            given, listed = len(source.tokens), len(source.words)
            if isinstance(item, End):
                source.close()
            else:
                source.read(item)
            arrived = [" " * w.spaced + w.text for w, _ in source.words[listed:]]
            self.source_words += arrived
            if self._sentence and self._sentence.has_ended:
                self.ignored_words += arrived
            for token in source.tokens[given:]:
                self._sentence = self._sentence or self._open_sentence()
                self._write(self._sentence, self._sentence.push(token))
            if isinstance(item, End):
                self._end(item)
        return self._pieces[before:]

    def _end(self, end: End) -> None:
        source = self._sources[-1]
        if self._sentence and source.tokens:
            self._write(self._sentence, self._sentence.finish())
            self._sentence = None
        self._pieces += self._writer.end(end, source)
        if source.count:
            self._sources.append(Source(self._knowledge))

    def _write(self, sentence: Stream, tokens: list[str]) -> None:
        delays = sentence.translation.delays[-len(tokens) :] if tokens else []
        for token, delay in zip(tokens, delays, strict=True):
            self._pieces += self._writer.write(token, delay, self._sources[-1])


class TextTranslator:
    """`Translator`'s methods and arguments, on text as people write it.

    Policies and delays still count Moses tokens, so a comma is a word.
    """

    def __init__(self, translator: Translator) -> None:
        self.tokenised = self._own = translator
        if translator.check_tokens:  # the tokens that are made here need no check
            self._own = copy(translator)
            self._own.check_tokens = False
        self.source_lang, self.target_lang = translator.source_lang, translator.target_lang
        self.features = translator.features
        self._knowledge = Knowledge(translator.model)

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
    ) -> "TextTranslator":
        loaded = cls(
            Translator.load(
                folder,
                device,
                workspace=workspace,
                trust_code=trust_code,
                precision=precision,
                check_tokens=check_tokens,
            )
        )
        # What is made on first use is made now, and not in the middle of a stream.
        loaded._sentences("Mr. Qxz's 1987")
        abbreviations(without_region(loaded.target_lang))
        return loaded

    @property
    def has_attention(self) -> bool:
        """Whether source words attend over regions."""
        return self.tokenised.attends

    def translate(
        self,
        texts: Sequence[Sentence],
        wait_k: int | None = None,
        regions: Sequence[Any] | None = None,
        *,
        policy: str | Policy | None = None,
        beam: int = 1,
    ) -> list[TextTranslation]:
        """The sentences of a text are translated one by one, all with the text's regions.

        A list in place of a text is one sentence of Moses tokens.
        """
        if regions is not None and self.features:
            check_count(_listed(texts), regions, "images")

        def translate_tokens(rows: list[int], sources: list[list[str]]) -> list[Translation]:
            images = (
                [regions[row] for row in rows] if regions is not None and self.features else None
            )
            return self._own.translate(sources, wait_k, images, policy=policy, beam=beam)

        return self.translate_with(self.read(texts), translate_tokens)

    def read(self, texts: Sequence[Sentence]) -> list[Sentences]:
        """For `translate_with`, which may be given them any number of times."""
        return [*map(self._sentences, _listed(texts))]

    def translate_with(
        self,
        split: list[Sentences],
        translate_tokens: Callable[[list[int], list[list[str]]], list[Translation]],
    ) -> list[TextTranslation]:
        """The same around another decoder, which gets sentences and the text that each is from."""
        rows = [row for row, each in enumerate(split) for source, _ in each if source.tokens]
        sources = [source.tokens for each in split for source, _ in each if source.tokens]
        made, translations = iter(translate_tokens(rows, sources)), []
        for sentences in split:
            writer, pieces = Writer(self.tokenised.model), list[Piece]()
            for source, end in sentences:
                sentence = next(made) if source.tokens else Translation([], [])
                for token, delay in zip(sentence.words, sentence.delays, strict=True):
                    pieces += writer.write(token, delay, source)
                pieces += writer.end(end, source)
            translations.append(TextTranslation(pieces))
        return translations

    def score(
        self,
        texts: Sequence[str],
        translations: Sequence[str],
        wait_k: int | None = None,
        regions: Sequence[Any] | None = None,
        *,
        policy: str | Policy | None = None,
    ) -> list[float]:
        """Each translation's natural log-probability, as one sentence. Case does not count."""
        targets = self._tokens(translations, self.target_lang)
        return self._own.score(self._tokens(texts), targets, wait_k, regions, policy=policy)

    def attention(self, texts: Sequence[str], regions: Sequence[Any]) -> list[Tensor]:
        """For each text, its words' attention over its regions: [words, regions]."""
        return self._own.attention(self._tokens(texts), regions)

    def measures(
        self, texts: Sequence[str], regions: Sequence[Any]
    ) -> list[dict[str, list[float]]]:
        """For each text, the fusion's own numbers for each word, such as its `gate`."""
        return self._own.measures(self._tokens(texts), regions)

    def stream(
        self, wait_k: int | None = None, regions: Any = None, *, policy: str | Policy | None = None
    ) -> TextStream:
        """`regions` are those of the one picture that all its sentences describe."""
        attends = regions is not None and len(regions) and self.has_attention
        return TextStream(
            self._reader(),
            self._knowledge,
            Writer(self.tokenised.model),
            lambda: self._own.stream(wait_k, regions, policy=policy),
            (lambda tokens: self._own.attention([tokens], [regions])[0]) if attends else None,
        )

    def _reader(self) -> Reader:
        return Reader(self.source_lang, refuses_subwords=self.tokenised.check_tokens)

    def _sentences(self, text: Sentence) -> Sentences:
        items: Iterable[list[Word] | End]
        if isinstance(text, str):
            items = self._reader().read(text, ended=True)
        else:
            if self.tokenised.check_tokens:
                refuse_raw(text, self._knowledge.vocabulary)
            items = [*([Word(token, unescape(token), True)] for token in text), End.SENTENCE]
        sentences, source = [], Source(self._knowledge)
        for item in items:
            if isinstance(item, End):
                source.close()
                sentences.append((source, item))
                source = Source(self._knowledge)
            else:
                source.read(item)
        return sentences

    def _tokens(self, texts: Sequence[str], lang: str | None = None) -> list[list[str]]:
        lang = lang or self.source_lang
        return [[word.token for word in words_of(text, lang)] for text in _listed(texts)]


def _listed(texts: Sequence[Text]) -> Sequence[Text]:
    if isinstance(texts, str):
        raise InputError('Pass a list of texts, such as ["A dog runs."], and not one string.')
    return texts
