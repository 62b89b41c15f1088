"""A SimulEval agent. It imports none of the pipeline's libraries that clash with SimulEval's."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from simuleval.agents import TextToTextAgent
from simuleval.agents.actions import Action, ReadAction, WriteAction

from simmt.common.textfiles import read_lines, read_parallel_lines
from simmt.model import InputError, Stream, Translator
from simmt.model.vocabulary import Vocabulary, raw_word
from simmt.pipeline.corpus.image_files import read_image_list
from simmt.pipeline.extraction.from_store import store_for_model


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        sys.exit(f"simmt: {error}")


class Agent(TextToTextAgent):  # type: ignore[misc]
    """Reads and writes Moses tokens, through a `Stream` for each sentence."""

    def __init__(self, args: Namespace) -> None:
        super().__init__(args)
        # SimulEval does not tell an agent which line it sends, so this counts them.
        self._line: int = args.start_index
        with _plain_errors():
            checks = not getattr(args, "no_token_check", False)
            self._translator = Translator.load(
                args.model, args.device, trust_code=args.trust_code, check_tokens=checks
            )
            model = self._translator.model
            if checks:
                _check_tokens(getattr(args, "source", None), model.source_vocabulary)
                _check_tokens(getattr(args, "target", None), model.target_vocabulary)
            if provenance := self._translator.features:
                self._images = _images(args)
                self._store = store_for_model(args.features, self._images, args.model, provenance)

    @staticmethod
    def add_args(parser: ArgumentParser) -> None:
        parser.add_argument("--model", type=Path, required=True, help="A model's folder.")
        parser.add_argument("--wait-k", type=int, help="Default: read the whole sentence.")
        parser.add_argument("--policy", help="Or a policy's name, such as wait-if-diff-2.")
        parser.add_argument("--features", type=Path, help="A feature store.")
        parser.add_argument("--images", type=Path, help="The image of each source line.")
        parser.add_argument("--trust-code", action="store_true", help="Run the model's plugins/.")
        parser.add_argument(
            "--no-token-check", action="store_true", help="Take any words for Moses tokens."
        )

    def reset(self) -> None:
        super().reset()
        self._stream: Stream | None = None
        self._pushed = 0

    def policy(self) -> Action:
        written = []
        with _plain_errors():
            self._stream = self._stream or self._translator.stream(
                self.args.wait_k, self._next(), policy=self.args.policy
            )
            for word in self.states.source[self._pushed :]:
                written += self._stream.push(word)
            self._pushed = len(self.states.source)
            if self.states.source_finished:
                return WriteAction(" ".join(written + self._stream.finish()), finished=True)
        return WriteAction(" ".join(written), finished=False) if written else ReadAction()

    def _next(self) -> Any:
        """The regions of the sentence that begins."""
        self._line += 1
        return self._store[self._images[self._line - 1]] if self._translator.features else None


def _check_tokens(file: str | None, vocabulary: Vocabulary) -> None:
    """SimulEval would give a raw source to the model, and score tokens against a raw target."""
    for number, line in enumerate(read_lines(Path(file)) if file else (), start=1):
        if word := raw_word(line.split(), vocabulary):
            raise InputError(
                f"{file}, line {number}: {word!r} is not a lower-cased Moses token. Pass the file "
                "through `simmt tokenize`. To use it as it is, add --no-token-check."
            )


def _images(args: Namespace) -> list[str]:
    if not (args.features and args.images and args.source):
        raise InputError(f"{args.model} sees pictures. Give --features, --images and --source.")
    if args.continue_unfinished:
        raise InputError("--continue-unfinished would mix up the images. Use --start-index.")
    images = read_image_list(args.images)
    read_parallel_lines(Path(args.source), len(images), args.images)
    return images
