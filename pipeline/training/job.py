"""Making one model's folder: by training, by taking up finished work, or by copying."""

from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path

import safetensors.torch
import torch

from simmt.common.atomic import atomic_file, atomic_folder
from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.common.options import recorded_fields
from simmt.common.plugin_files import plugin_fingerprints
from simmt.features.store import FeatureStore
from simmt.model.folder import CONFIG, POLICY, Model, check_same_detector, read_model, write_model
from simmt.model.placeholders import has_placeholders
from simmt.model.reading import ReadHead
from simmt.model.text.recaser import Recaser
from simmt.pipeline.plan import Plan, Run, paths
from simmt.pipeline.runtime.cache import content_key
from simmt.pipeline.runtime.code import code_keys
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.runtime.watch import Watch
from simmt.pipeline.training.budget import plan_steps
from simmt.pipeline.training.copying import Copying
from simmt.pipeline.training.live_curves import live_curves
from simmt.pipeline.training.lora import load_tuned, through_lora
from simmt.pipeline.training.model_card import write_card
from simmt.pipeline.training.read_head import learn_read_head
from simmt.pipeline.training.starts import calibrate_fusion, first_model
from simmt.pipeline.training.state import (
    Checkpoints,
    State,
    finished_state,
    read_state,
    write_curve,
)
from simmt.pipeline.training.trainer import Trainer
from simmt.pipeline.training.training_data import ValSet, training_data


def copy_model(plan: Plan, run: Run, source: Path) -> None:
    model = external_model(source, plan.task_of(run).langs)
    with atomic_folder(run.folder) as folder:
        write_model(model, folder)
        write_card(plan, run, model, folder)


def external_model(folder: Path, langs: tuple[str, str]) -> Model:
    if not (folder / CONFIG).is_file():
        raise InputError(f"{folder} is not a model. Copy one there.")
    model = read_model(folder, torch.device("cpu"))
    if model.network.config.feature_width:
        raise InputError(f"{folder} sees images. Systems start from a text-only model.")
    if (found := (model.source_lang, model.target_lang)) != langs:
        raise InputError(
            f"{folder} translates {'-'.join(found)}, not {'-'.join(langs)}. Replace it."
        )
    return model


class Training:
    def __init__(self, plan: Plan, run: Run, machine: Machine) -> None:
        self.plan, self.run, self.machine = plan, run, machine
        self.label = f"{run.lang}/{(name := run.folder.name)}"
        self.model, self.recipe = model, recipe = first_model(plan, run, machine.device)
        if (features := run.features) and model.features:
            given = FeatureStore(features.store("detected")).provenance
            check_same_detector(model.features, given, f"The parent of {name}", features.name)
        # Training reads the features as it goes, after they were hashed.
        self.watch = Watch([features.store("detected").parent] if features else [])
        data, is_unconstrained = training_data(plan, run, model, recipe)
        copying, known = None, model.source_vocabulary
        if (known.is_pretrained or has_placeholders(known)) and not model.network.config.describes:
            copying = Copying(data.sources, data.targets, data.vocabularies)
        # A pretrained translator already copies its stand-ins, so only its systems practise them.
        self.data, self.copying = data if recipe.hub else replace(data, copying=copying), copying
        is_unconstrained |= recipe.base.is_from_hub
        self.is_unconstrained = is_unconstrained or model.training.get("unconstrained")
        self.validation = ValSet(plan.task_of(run).val, model, recipe, features)

    def make(self) -> None:
        cache, model, recipe = self.machine.cache, self.model, self.recipe
        state, key, is_new = cache.obtain(
            f"the finished training of {self.label}",
            {key: f"training/{key}.safetensors" for key in self._keys()},
            read_state,
            self._train,
            in_output=lambda key: finished_state(cache, self.run.folder, key),
            is_finished=lambda state: state.is_finished(recipe.train),
        )
        if not is_new:
            self._say_what_is_done(state)
        load_tuned(model.network, state.tensors["best"], recipe.train.lora)
        if recipe.learn_policy:
            model.read_head = self._read_head(key)
        if cache.shard:
            return
        model.training = {
            "seed": self.run.seed,
            "regime": recipe.regime,
            "history": recipe.history,
            "mask": recipe.mask,
            "extra_text": recipe.extra_text,
            **({"unconstrained": True} if self.is_unconstrained else {}),
            **recorded_fields(recipe.supervision),
            "params": recorded_fields(recipe.train),
            "sentences": len(self.data.sources),
            "planned_steps": state.planned_steps,
            "best": asdict(state.best),
            "work_key": key,
            "parent": model.training or None,
        }
        if copying := self.copying:
            model.source_counts = Counter(model.source_counts) | copying.source_counts()
        if (recaser := self.run.root / paths.recaser(model.target_lang)).exists():
            model.recaser = Recaser.load(recaser)
        with atomic_folder(self.run.folder) as folder:
            write_model(model, folder)
            write_curve(folder / paths.CURVE_FILE, state.curve)
            write_card(self.plan, self.run, model, folder)

    def _train(self, checkpoint: Path, state: State | None) -> State:
        with through_lora(self.model.network, self.recipe.train.lora, self.run.seed):
            return self._fit(checkpoint, state)

    def _fit(self, checkpoint: Path, state: State | None) -> State:
        network, seed, validate = self.model.network, self.run.seed, self.validation.score
        if self.recipe.new_fusion:
            calibrate_fusion(network, self.data, seed)
        self.validation.check_measures()
        if state:
            self._say_what_is_done(state)
        else:
            state = State(plan_steps(network, self.recipe, self.data, validate, self.machine.cache))
        checkpoints = Checkpoints(checkpoint, self.watch, self.machine.checkpoint_seconds)
        trainer = Trainer(network, self.recipe, self.data, state, seed)
        timing = self.machine.cache.timing(self.run.pace_key, lambda: state.step)
        with live_curves(self.label, self.machine) as curves, timing:
            trainer.fit(validate, checkpoints, self.label, curves.update)
        return state

    def _read_head(self, weights_key: str) -> ReadHead | None:
        """It has a key of its own, so asking for it does not train the translator again."""
        cache, network, out = self.machine.cache, self.model.network, self.run.folder
        if not self.recipe.can_learn_policy:
            notice(
                f"{self.label} learns no policy, as that needs a causal encoder and a cached "
                "history. Give it `regime: multi-path` if you want one."
            )
            return None

        def read(file: Path) -> ReadHead:
            return ReadHead.load(file, network)

        def learn(file: Path, _: object) -> ReadHead:
            head = learn_read_head(network, self.data, self.run.seed, self.label)
            with atomic_file(file) as partial:
                partial.write_bytes(head.to_bytes())
            return head

        def in_output(_: str) -> ReadHead | None:
            file = cache.last_output(out, POLICY)
            return read(file) if file.exists() and finished_state(cache, out, weights_key) else None

        entries = {weights_key: f"training/{weights_key}.policy.safetensors"}
        return cache.obtain(f"the policy of {self.label}", entries, read, learn, in_output).value

    def _say_what_is_done(self, state: State) -> None:
        notice(f"{self.label}: {state.step:,} steps on these inputs are done already.")

    def _keys(self) -> list[str]:
        """Digests of all that decides the result, so no run goes on from other inputs' work."""
        network, recipe = self.model.network, self.recipe
        # The seed stands for new weights, whose last bits may differ between a cluster's CPUs.
        inherited = network.state_dict() if self.run.start or recipe.hub else {}
        new = ("fusion.",) if self.recipe.new_fusion else ()
        weights = {name: each.cpu() for name, each in inherited.items() if not name.startswith(new)}
        named = [network.config.fusion, network.config.fusion_options, recipe.train.losses]
        plugins = plugin_fingerprints(named, self.run.root)
        inputs = (
            safetensors.torch.save(weights),
            [recorded_fields(network.config), self.model.target_lang, self.run.seed],
            [vocabulary.lines() for vocabulary in self.data.vocabularies],
            [*map(recorded_fields, (recipe.train, recipe.supervision)), recipe.regime],
            [self.data.key(), self.validation.key()],
        )
        return [content_key([code, plugins], *inputs) for code in code_keys("weights")]
