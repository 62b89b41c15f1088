"""Learning when to read, and the consistency loss."""

import random
import shutil
from pathlib import Path

import pytest
import torch
from torch.nn import functional

from simmt.common.errors import InputError
from simmt.model import Translator
from simmt.model.folder import POLICY, WEIGHTS
from simmt.pipeline.corpus.selection import selected_references, selected_sources
from simmt.pipeline.evaluation.tables import read_table
from simmt.pipeline.metrics import open_metric
from simmt.pipeline.metrics.latency import corpus_latency
from simmt.pipeline.plan import paths
from simmt.pipeline.training import losses as losses_module
from tests.models import new_model
from tests.own_corpus import simmt
from tests.training import copying
from tests.whole_workspace import plan_in, run, scenes_in

SYSTEM = {"regime": "multi-path", "train": {"steps": 250}}


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    root = scenes_in(tmp_path_factory.mktemp("policy"), train=300, test=40, descriptions=0)
    blocks = {"corpus": {"splits": {s: s for s in ("train", "val", "test")}}}
    run(
        plan_in(root, **blocks, text_systems={"nmt": SYSTEM}),
        "text",
        "sentences",
        "vocabulary",
        "train_text@nmt-de-1",
    )
    shutil.copytree(root / Path(paths.MODELS, "de", "nmt-1"), root / "before")
    cannot_learn = {"regime": "prefix", "learn_policy": True, "train": {"steps": 1}}
    systems = {"nmt": SYSTEM | {"learn_policy": True}, "plain": cannot_learn}
    plan = plan_in(
        root, **blocks, text_systems=systems, evaluate={"policies": ["wait-1", "wait-learnt-20"]}
    )
    run(plan, "train_text@nmt-de-1", "train_text@plain-de-1")
    return plan


@pytest.fixture(scope="module")
def translator(plan):
    return Translator.load(plan.root / Path(paths.MODELS, "de", "nmt-1"))


def test_it_reads_only_where_that_matters(plan, translator):
    sources, references = (
        selected_sources(plan.splits["test"]),
        selected_references("de", plan.splits["test"]),
    )

    def scored(policy):
        made = translator.translate(sources, policy=policy)
        lengths = [*map(len, sources)], [len(line.split()) for line in references[0]]
        lag = corpus_latency([each.delays for each in made], *lengths)["al"]
        return open_metric("bleu", "de").score([each.text for each in made], *references), lag

    (learnt, lag), (whole, _), (hasty, _) = map(scored, ("wait-learnt-3", "full", "wait-1"))
    assert learnt > whole - 3 > hasty + 10 and lag < 3.5


def test_a_stream_gives_what_a_batch_gives(plan, translator):
    sources = selected_sources(plan.splits["test"])[:10]
    for source, expected in zip(
        sources, translator.translate(sources, policy="wait-learnt-20"), strict=True
    ):
        stream = translator.stream(policy="wait-learnt-20")
        for word in source:
            stream.push(word)
        stream.finish()
        assert stream.translation == expected


def test_it_is_the_default_of_live_text(plan, translator):
    folder, before = plan.root / Path(paths.MODELS, "de", "nmt-1"), plan.root / "before"
    assert Translator.load(before).simultaneous_policy == "wait-3"
    (source, *_) = selected_sources(plan.splits["test"])
    (made,) = translator.translate([source], policy=translator.simultaneous_policy)
    # The word that is too long stops the command, so only what was released early is printed.
    typed = f"{' '.join(source[:-1])} {'x' * 10_001}".encode()
    early = [word for word, read in zip(made.words, made.delays, strict=True) if read < len(source)]
    assert simmt("translate", folder, "--live", "--tokens", stdin=typed).out.split() == early != []
    for other in ([folder, "--policy", "full"], [before]):
        assert simmt("translate", *other, "--live", "--tokens", stdin=typed).out == "\n"


def test_asking_for_it_leaves_the_weights_and_a_pulled_model_needs_no_work(plan, tmp_path):
    folder = plan.root / Path(paths.MODELS, "de", "nmt-1")
    assert (folder / WEIGHTS).read_bytes() == (plan.root / "before" / WEIGHTS).read_bytes()
    learnt = (folder / POLICY).read_bytes()
    run(plan, "train_text@nmt-de-1", SIMMT_WORK=str(tmp_path), SIMMT_ROLE="assemble")
    assert (folder / POLICY).read_bytes() == learnt


def test_a_model_without_one_is_refused_or_passed_over(plan):
    with pytest.raises(InputError, match="learn_policy: true"):
        Translator.load(plan.root / "before").translate(["a"], policy="wait-learnt-20")
    run(plan, "evaluate@de")
    means = read_table(plan.root / paths.evaluation("de") / "means.csv")
    assert set(means[means.policy == "wait-learnt-20"].system) == {"nmt"}
    tests = read_table(plan.root / paths.evaluation("de") / "tests.csv")
    new = {"invented", "aligned_lag", "yaal", "atd"}
    assert new < set(tests.metric) and new < set(means.dropna(subset="low").metric)
    yardsticks = read_table(plan.root / paths.evaluation("de") / "yardsticks.csv")
    assert set(yardsticks.choice) == {"reference", "reference wait-1"}


def test_a_policy_that_no_system_has_learnt_is_named_and_the_report_is_made(plan, tmp_path, capsys):
    root = shutil.copytree(plan.root, tmp_path / "copy")
    blocks = {"corpus": {"splits": {s: s for s in ("train", "val", "test")}}}
    blocks["text_systems"] = {"plain": {"learn_policy": True, "train": {"steps": 1}}}
    alone = plan_in(root, **blocks, evaluate={"policies": ["wait-1", "wait-learnt-20"]})
    run(alone, "train_text@plain-de-1", "evaluate@de", "report")
    said = " ".join(capsys.readouterr().err.split())
    assert "learns no policy" in said and "can translate under wait-learnt-20" in said
    assert set(read_table(root / "results/scores.csv").policy) == {"wait-1"}


@pytest.mark.parametrize("dropout", [0.0, 0.3])
def test_the_consistency_loss_is_the_mean_of_the_two_divergences(monkeypatch, dropout):
    network = new_model(
        dropout=dropout, attention_dropout=0.0, activation_dropout=0.0
    ).network.train()
    batch, steps, one_pass = (
        copying()[1].batch([0, 1, 2], random.Random(0)),
        [],
        losses_module._one_pass,
    )
    monkeypatch.setattr(
        losses_module, "_one_pass", lambda *given: steps.append(one_pass(*given)) or steps[-1]
    )
    found = losses_module.losses(network, batch, 0.1, consistency=2).extra
    one, other = (step.logits().log_softmax(dim=1) for _, step, _ in steps)
    expected = sum(
        functional.kl_div(a, b, reduction="batchmean", log_target=True)
        for a, b in ((one, other), (other, one))
    )
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=1e-4)
    assert (found > 1e-3) == (dropout > 0)
