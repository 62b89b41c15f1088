"""Having a teacher translate, in pieces that the work cache keeps."""

import json
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

from simmt.common.atomic import write_json
from simmt.common.console import progress
from simmt.common.errors import InputError
from simmt.common.textfiles import read_text
from simmt.model.folder import CONFIG, FILES, POLICY, read_model
from simmt.model.policies import WaitK, policy_named
from simmt.model.translator import Translator
from simmt.pipeline.augmentation.hub import HubTranslator
from simmt.pipeline.plan import Plan, PlannedModel
from simmt.pipeline.plan.added_text import AddedText
from simmt.pipeline.runtime.cache import content_key, files_key
from simmt.pipeline.runtime.code import code_keys
from simmt.pipeline.runtime.machine import Machine

PIECE = 2000  # sentences


class Teaching:
    """The teachers of one added text, in one language."""

    def __init__(self, plan: Plan, entry: AddedText, lang: str, machine: Machine) -> None:
        self.entry, self.machine, self.root = entry, machine, plan.root
        self.members: list[PlannedModel] = [plan.teacher(name, lang) for name in entry.teacher]
        self.reads, self.writes = plan.task_of(self.members[0]).langs
        self.hub = plan.params.teachers[entry.teacher[0]].hub

    @property
    def is_left_out(self) -> bool:
        return any(member.is_left_out for member in self.members)

    @property
    def is_unconstrained(self) -> bool:
        """Nothing is known of the data of a model from elsewhere."""
        if not all(member.is_trained for member in self.members):
            return True
        configs = (json.loads(read_text(member.folder / CONFIG)) for member in self.members)
        return any(config["training"].get("unconstrained") for config in configs)

    def translate(self, raw: Sequence[str], tokenised: Sequence[str], label: str) -> list[str]:
        """Into Moses tokens. A job of a cluster does only its share, and leaves the rest out."""
        code, identity, translate = self._of_hub() if self.hub else self._of_ours()
        lines, cache = raw if self.hub else tokenised, self.machine.cache
        pieces = [lines[start : start + PIECE] for start in range(0, len(lines), PIECE)]
        made = []
        for piece in progress(cache.shard.take(pieces) if cache.shard else pieces, label, "piece"):
            given = identity, self.entry.policy, self.entry.beam, piece
            keys = [content_key(each, *given) for each in code_keys(code)]
            files = {key: f"taught/{key[:2]}/{key}.json" for key in keys}
            read, make = partial(_read, len(piece)), partial(_make, translate, piece)
            made += cache.obtain(f"a piece of {label}", files, read, make).value
        return made

    def _of_ours(self) -> tuple[str, str, Callable[[Sequence[str]], list[str]]]:
        folders, entry = [member.folder for member in self.members], self.entry

        @cache
        def translator() -> Translator:
            return Translator(*(read_model(f, self.machine.device, self.root) for f in folders))

        def translate(lines: Sequence[str]) -> list[str]:
            made = translator().translate(lines, policy=entry.policy, beam=entry.beam)
            return [each.text for each in made]

        files = (folder / name for folder in folders for name in (*FILES, POLICY))
        return "translations", files_key(filter(Path.exists, files)), translate

    def _of_hub(self) -> tuple[str, str, Callable[[Sequence[str]], list[str]]]:
        assert self.hub
        hub = HubTranslator(self.hub, (self.reads, self.writes), self.root, self.machine.device)
        wait_k = hub_wait_k(self.entry.policy)

        def translate(lines: Sequence[str]) -> list[str]:
            return [" ".join(each.tokens) for each in hub.translate(lines, wait_k, self.entry.beam)]

        return "hub", hub.key, translate


def hub_wait_k(policy: str) -> int | None:
    """None for whole sentences."""
    if isinstance(chosen := policy_named(policy), WaitK):
        return chosen.k
    if policy != "full":
        raise InputError(f"A translator from the hub cannot follow {policy}. Use full or wait-K.")
    return None


def _read(count: int, file: Path) -> list[str]:
    if len(lines := json.loads(file.read_bytes())) != count:
        raise ValueError("It has lost lines.")
    return [*map(str, lines)]


def _make(
    translate: Callable[[Sequence[str]], list[str]], lines: Sequence[str], file: Path, _: object
) -> list[str]:
    write_json(file, made := translate(lines))
    return made
