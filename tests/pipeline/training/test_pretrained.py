"""Tuning a pretrained translator, on small random ones."""

import json
import random
import shutil
from collections import Counter
from dataclasses import replace

import pytest
import torch
import transformers

from benchmarks.step_calls import as_on_a_gpu, calls_of
from simmt.common.errors import InputError
from simmt.model import TextTranslator, Translator
from simmt.model.folder import new_network, read_model
from simmt.model.hub.fast import FastHubNetwork
from simmt.model.hub.graphs import Shortlist
from simmt.model.hub.layers import ACTIVATIONS
from simmt.model.hub.network import HubNetwork
from simmt.model.hub.vocabulary import FIRST_PIECE, WORD_END
from simmt.model.inputs import pad_regions
from simmt.model.policies import WaitK
from simmt.model.reading import ReadHead
from simmt.model.text.reader import End, words_of
from simmt.model.text.source import Knowledge, Source
from simmt.model.text.writer import Writer
from simmt.model.vocabulary import BOS, EOS
from simmt.pipeline.corpus.added import Added
from simmt.pipeline.evaluation.tables import read_table
from simmt.pipeline.plan import paths
from simmt.pipeline.plan.hub import HubModel
from simmt.pipeline.plan.inputs import TUNED, Inputs
from simmt.pipeline.plan.training import Train
from simmt.pipeline.runtime.cache import WorkCache
from simmt.pipeline.systems import read_plan
from simmt.pipeline.tools.cluster.costs import Costs
from simmt.pipeline.training.batches import CPU, TrainingData
from simmt.pipeline.training.graphs import FixedShapes
from simmt.pipeline.training.losses import losses, unused_ids
from simmt.pipeline.training.pretrained import Pretrained
from simmt.pipeline.training.read_head import _examples
from simmt.pipeline.training.regimes import Regime
from simmt.pipeline.workspace.preset import Preset
from tests.pretrained import save_translators
from tests.shared import SHARED, needs_shared
from tests.whole_workspace import plan_in, run, scenes_in

SOURCES = ["a man sleeps in a green room .", "two wet dogs run ."]
TARGETS = ["ein roter stern liegt .", "über einem kreuz"]
each_family = pytest.mark.parametrize("name", ["t5", "marian-en-de", "nllb"])


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = scenes_in(tmp_path_factory.mktemp("tuning"), train=8, val=2, test=2)
    save_translators(root)
    return root


def converted(root, name, **changes):
    pretrained = Pretrained(HubModel(name=f"data/resources/{name}"), ("en", "de"), root)
    model = pretrained.model({}, {})
    model.network.config = replace(model.network.config, **changes)
    return model


def batch_of(model, regime, lines=SOURCES):
    of_source, of_target = both = model.source_vocabulary, model.target_vocabulary
    sources = [[*of_source.encode(line.split()), EOS] for line in lines]
    targets = [[BOS, *of_target.encode(line.split()), EOS] for line in TARGETS]
    data = TrainingData(sources, targets, both, None, Regime.named(regime), Train(), CPU)
    return data.batch([0, 1], random.Random(0))


def training_logits(network, batch):
    encoded = network.encode(batch.source, batch.regions)
    states, _ = network.decode(batch.target[:, :-1], encoded, batch.read)
    return torch.nn.functional.linear(states, *network.output_layer())


@each_family
def test_training_begins_with_what_the_library_computes(root, name):
    model, folder = converted(root, name), root / "data/resources" / name
    network, tokenizer = model.network, model.source_vocabulary.tokenizer
    library = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder).eval()
    logits = training_logits(network, batch := batch_of(model, "consecutive"))
    end, is_taught = tokenizer.eos_token_id, network.taught(batch.target[:, 1:]) > 0
    plain = [n for n in range(library.config.vocab_size) if n != end]
    for row, pair in enumerate(zip(SOURCES, TARGETS, strict=True)):
        source, target = (tokenizer(each, add_special_tokens=False).input_ids for each in pair)
        prompt = [each - FIRST_PIECE for each in network.hub.prompt]
        start = [end if each == EOS else each - FIRST_PIECE for each in network.hub.start]
        expected = library(
            input_ids=torch.tensor([[*prompt, *source, end]]),
            decoder_input_ids=torch.tensor([start + target]),
        ).logits[0, len(start) - 1 :, [end, *plain]]
        found = logits[row, is_taught[row]][:, [EOS, *(FIRST_PIECE + n for n in plain)]]
        torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-3)


@each_family
def test_decoding_from_its_cache_gives_what_wait_k_training_saw(root, name):
    model = converted(root, name, rereads=False, history="cache")
    network, batch, past = model.network, batch_of(model, "wait-2"), None
    expected, taught = (
        training_logits(network, batch),
        network.taught(batch.target[:, 1:], batch.read),
    )
    encoded, ends_asked = network.encode(batch.source, batch.regions), 0
    for place in range(batch.read.shape[1]):
        given, read = batch.target[:, place, None], batch.read[:, place, None]
        made = network.predict(given, encoded, read, past)
        logits, past = made.logits, made.past
        if (gold := batch.target[0, place + 1]) not in (0, WORD_END):
            assert logits[0, gold].item() == pytest.approx(
                expected[0, place, gold].item(), abs=1e-3
            )
        elif gold == WORD_END:  # which is asked before the read that follows it
            assert taught[0, place] == batch.target[0, place + 2]
            going_on, ends_asked = network.goes_on == 0, ends_asked + 1
            torch.testing.assert_close(
                logits[0, going_on], expected[0, place, going_on], atol=1e-3, rtol=1e-3
            )
    assert ends_asked == len(TARGETS[0].split())


@each_family
@pytest.mark.parametrize("reading", [{}, {"rereads": False, "history": "cache"}])
def test_unread_words_cannot_change_what_was_written(root, name, reading):
    model = converted(root, name, **reading)
    model.network.output_bias[EOS] = -20  # or it would write nothing
    translator, shown = Translator(model), {}

    class Watching(WaitK):
        def reads(self, state):
            if (read := int(state.read)) <= 4:
                shown.setdefault((read, int(state.written)), []).append(state.next_word())
            return super().reads(state)

    lines = ["a man sleeps in a room .", "a man sleeps dogs"]
    for line in lines:
        translator.score([line], [TARGETS[0]], policy=Watching(1))
    assert len(shown) > 6
    for (read, _), (one, other) in shown.items():
        assert torch.allclose(one, other, atol=1e-3) == (read <= 3)

    # A stream has not been given them at all.
    stream, (made, _) = translator.stream(2), translator.translate(lines, 2)
    for word in lines[0].split():
        stream.push(word)
    stream.finish()
    assert stream.translation == made and len(made.words) == len(made.delays) > 0


@each_family
def test_the_fast_path_writes_and_scores_as_the_network_does(root, name, monkeypatch):
    model = converted(root, name, rereads=False, history="cache")
    torch.manual_seed(0)
    seeing = new_network(replace(model.network.config, fusion="cross-modal", feature_width=4))
    seeing.eval().start_from(model.network)
    torch.nn.init.normal_(seeing.fusion.attention.output.weight)
    model, lines = replace(model, network=seeing, read_head=ReadHead(seeing)), ["a man", "dogs", ""]
    regions = [torch.randn(count, 4) for count in (3, 1, 2)]
    monkeypatch.setattr("simmt.model.hub.fast.ENCODED_TOGETHER", 2)
    monkeypatch.setattr("simmt.model.decoding.output_limit", lambda ids_read, _: 2 * ids_read)

    def outcome(kind):
        translator = Translator(model)
        assert type(translator._predictor()) is kind
        made = [*map(translator.under_any_policy(lines, regions), ["wait-1", "wait-learnt-50"])]
        made.append(translator.translate(lines, regions=regions, beam=2))
        return made, translator.score(lines, ["ein stern", "über", "ein"], 1, regions)

    made, scores = outcome(FastHubNetwork)
    monkeypatch.setattr("simmt.model.translator.predictor_for", lambda network, _: network)
    assert (made, pytest.approx(scores, rel=1e-4)) == outcome(HubNetwork)


@torch.inference_mode()
def test_in_int8_the_best_id_is_the_same_after_a_policy_has_asked_for_logits(root):
    network = converted(root, "t5", rereads=False, history="cache").network
    table, target = network.output_table, torch.full((20, 1), BOS)
    table.copy_(table[torch.arange(len(table)) % 4] + table / 1e4)  # int8 cannot rank these
    network.begins[FIRST_PIECE:] = 0
    fast, source = FastHubNetwork(network, int8=True), FIRST_PIECE + torch.arange(20)[:, None]
    encoded = fast.encode(source, pad_regions([None] * 20, 0, "cpu"), None)
    asked, other = (fast.predict(target, encoded, torch.ones_like(target), None) for _ in range(2))
    rough, best = asked.logits.argmax(dim=1), other.best(lambda scores: None)
    assert asked.best(lambda scores: None).equal(best) and not rough.equal(best)


def test_a_shortlist_finds_the_best_of_ids_that_int8_cannot_tell_apart():
    torch.manual_seed(0)
    weight = torch.randn(20, 32).repeat(20, 1) + torch.randn(400, 32) / 100
    states, bias, ids = torch.randn(50, 32), torch.randn(400) / 100, torch.arange(1, 400)
    exact = torch.nn.functional.linear(states, weight[ids], bias[ids]).max(dim=1)
    found, scores = Shortlist(weight, bias, ids).best(states.numpy())
    assert found.tolist() == ids[exact.indices].tolist()
    assert scores == pytest.approx(exact.values.numpy(), rel=1e-5)


def test_a_policy_learns_to_doubt_a_word_whose_first_piece_is_certain(root):
    model = converted(root, "t5", rereads=False, history="cache")
    network, both = model.network, (model.source_vocabulary, model.target_vocabulary)
    network.begins[FIRST_PIECE + both[1].open_subwords.index("▁")] = 100
    data, rng = TrainingData([], [], both, None, Regime(), Train(), CPU), random.Random(0)
    *_, divergences = _examples(
        network, ReadHead(network), data, batch_of(model, "consecutive"), rng
    )
    assert divergences.max() > 0.1


def test_no_word_is_empty_however_likely_the_bare_mark_of_a_start(root):
    model = converted(root, "t5")
    bare = FIRST_PIECE + model.target_vocabulary.open_subwords.index("▁")
    model.network.output_bias[bare] = 50
    (made,) = Translator(model).translate(["a man"])
    assert len(made.words) > 3 and "<unk>" not in made.words[:-1]  # the limit may cut the last


def test_many_unlikely_next_words_do_not_cut_a_word_short(root):
    model = converted(root, "t5")
    network, pieces = model.network, model.target_vocabulary.open_subwords
    network.output_table.zero_()
    network.output_bias[FIRST_PIECE + pieces.index("e")] = 0.5
    network.output_bias[EOS] = -20
    assert Translator(model).translate(["a man"])[0].words[0].endswith("eee")


@each_family
def test_a_new_cross_modal_layer_changes_nothing(root, name):
    model = converted(root, name)
    batch, config = batch_of(model, "consecutive"), model.network.config
    seeing = new_network(replace(config, fusion="cross-modal", feature_width=4)).eval()
    seeing.start_from(model.network)
    regions = seeing.prepare(pad_regions([torch.randn(3, 4)] * 2, 4, CPU))
    found = training_logits(seeing, replace(batch, regions=regions))
    torch.testing.assert_close(found, training_logits(model.network, batch), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("name", ["t5", "nllb"])
def test_the_step_of_a_gpu_is_the_same_and_never_waits(root, name):
    model = converted(root, name, rereads=False)
    network, batch = model.network, batch_of(model, "multi-path")
    learning, padded = [p for p in network.parameters() if p.requires_grad], FixedShapes()(batch)

    def outcome(batch):
        loss = losses(network, batch, smoothing=0.1).translation
        return loss, torch.autograd.grad(loss, learning)

    expected = outcome(batch)
    with as_on_a_gpu():
        torch.testing.assert_close(outcome(padded), expected, atol=1e-3, rtol=1e-2)
        assert not calls_of(lambda: outcome(padded)).waiting


@each_family
@pytest.mark.parametrize("rereads", [False, True])
def test_sharing_prefixes_and_closing_gaps_keeps_the_gradient(root, name, rereads):
    model = converted(root, name, rereads=rereads)
    shape = replace(model.network.config.shape, dropout=0, attention_dropout=0)
    config = replace(model.network.config, shape=replace(shape, activation_dropout=0))
    sources = ["a man sleeps in a green room .", "a man runs ."]
    batch = batch_of(model, "consecutive" if rereads else "multi-path", sources)
    for changes in ({}, {"fusion": "cross-modal", "feature_width": 4}):
        network = new_network(replace(config, **changes))
        network.load_state_dict(model.network.state_dict(), strict=False)
        for each in network.fusion.modules():
            each.p = each.rate = 0
        seen = replace(batch, regions=pad_regions(torch.randn(2, 3, 4), 4, CPU))
        learning = [each for each in network.parameters() if each.requires_grad]
        found, expected = (
            torch.autograd.grad(losses(network.train(mode), seen, 0.1).translation, learning)
            for mode in (True, False)
        )
        torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-2)


def test_a_sample_of_the_unused_ids_stands_for_all_of_them(root, monkeypatch):
    model = converted(root, "t5")
    network, batch = model.network, batch_of(model, "consecutive")
    monkeypatch.setattr("simmt.pipeline.training.losses.SAMPLES", 16)
    assert unused_ids(network, batch.target.tolist()) is None  # too little text to tell
    unused = unused_ids(network, batch.target.tolist() * 2)
    network.output_layer()[0].div_(100)  # so that the unused ids matter, and none of them alone
    torch.manual_seed(0)
    found = torch.stack([losses(network, batch, 0.1, unused=unused).translation for _ in range(8)])
    assert found.std() > 0
    assert found.mean().item() == pytest.approx(losses(network, batch, 0.1)[0].item(), abs=0.02)


def test_a_network_that_we_would_compute_wrongly_is_refused(root, monkeypatch):
    monkeypatch.setitem(ACTIVATIONS, "swish", torch.relu)
    with pytest.raises(InputError, match=r"does not know \(it gives other scores"):
        converted(root, "marian-en-de")


@needs_shared
def test_t5_spells_our_tokens_as_it_knows_them_and_copies_through_stand_ins(tmp_path):
    pretrained = Pretrained(HubModel(name="google-t5/t5-small"), ("en", "de"), tmp_path)
    usual = {form.lower(): form for form in ("Mann", "Ärzte", "cœur", "maïs", "mais", "Noël")}
    model = pretrained.model({}, usual)
    vocabulary, line = model.target_vocabulary, "mann l&apos; t @-@ shirt - &quot; 3.5 &amp; . "
    line += " ".join(usual)  # it lacks some of their letters
    ids = vocabulary.encode(words := line.split())
    assert vocabulary.decode(ids) == words and len(vocabulary.word_ends(ids)) == len(words)
    assert vocabulary.tokenizer.convert_ids_to_tokens(ids[0] - FIRST_PIECE) == "▁Mann"

    model = replace(model, source_counts=Counter({"then": 99}))
    source = Source(Knowledge(model))
    for chunk in ("Then", "Ulrike", "pays", "€3.50", "for", '"twenty-five', 'igloos"'):
        source.read(words_of(chunk, "en"))
    source.close()
    tokens = "then <name1> pays <number1> for <open1> <number2> igloos <close1>"
    assert source.tokens == tokens.split()
    shown = model.source_vocabulary.encode(source.tokens)
    assert " ".join(vocabulary.decode(shown)) == "then taylor pays 47 for ( 53 igloos )"

    def written(line):
        writer, read = Writer(model), len(source.tokens)
        pieces = [piece for token in line.split() for piece in writer.write(token, read, source)]
        return "".join(pieces + writer.end(End.SENTENCE, source))

    assert written("für ( 53 iglus ) zahlt taylor 47") == "Für „25 iglus“ zahlt Ulrike 3,50 €"
    # No stand-in shows, whether it is inflected, compounded, repeated, guessed or miscopied.
    assert written("taylors 47er kelly taylor 54 ( 53iglus )") == "Ulrike 3,50 € „25 iglus“"


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        ({"text_systems": {"nmt": {"train": {"lora": 4}}}}, "nmt has no pretrained translator"),
        ({"pretrained": {"base": {"hub": "a/b", "model": {"width": 64}}}}, "takes its width"),
        ({"teachers": {"one": {"hub": "a/b", "regime": "prefix"}}}, "`train` block to tune"),
        (
            {"image_systems": {"mmt": {"start": "base", "fusion": {"name": "gated"}}}},
            "takes only the fusion cross-modal",
        ),
    ],
)
def test_what_does_not_suit_it_is_named(root, blocks, message):
    usual = {"pretrained": {"base": {"hub": "a/b"}}, "features": {"noise": {"detector": "noise"}}}
    with pytest.raises(InputError, match=message):
        plan_in(root, **usual | blocks)


@needs_shared
def test_a_dry_run_counts_its_pieces_and_not_its_words(tmp_path):
    (preset := Preset("best")).leave_out_images()
    preset.put("inputs.multi30k", str(SHARED / "data/multi30k"))
    plan = read_plan(tmp_path, preset.values)
    costs = Costs(plan, WorkCache(tmp_path))
    for lang, taken in {"de": 1459, "fr": 1660}.items():  # the steps of a real epoch
        steps = costs.of_training(plan.run_of_stage("pretrained", "base", lang)).steps
        assert taken <= steps < 1.1 * taken


@pytest.mark.long
def test_systems_start_from_it_and_are_ordinary_models(root, tmp_path, monkeypatch):
    monkeypatch.setattr("simmt.pipeline.training.read_head.FEWEST_STEPS", 2)
    hub, short = "data/resources/marian-{source}-{target}", {"steps": 2}
    plan = plan_in(
        root,
        align=["entities"],
        features={"noise": {"detector": "noise", "regions": 4}},
        teachers={"tuned": {"hub": "data/resources/nllb", "train": short}},
        added_text={"taught": {"text": "train", "teacher": "tuned"}},
        pretrained={"base": {"hub": hub, "regime": "multi-path", "train": short | {"lora": 2}}},
        text_systems={"nmt": {"start": "base", "train": short | {"risk": {"share": 0.5}}}},
        image_systems={
            "mmt": {"start": "base", "regions": "gold", "beta": 1, "learn_policy": True}
            | {"train": short | {"lora": 2}}
        },
        evaluate={"policies": ["wait-learnt-10", "full"], "beam": 2},
    )
    run(plan)
    assert Added.load(root / paths.added_text("de", "taught")).is_unconstrained
    scores = read_table(root / paths.evaluation("de") / "scores.csv")
    assert set(scores.query("system == 'mmt'").policy) == {"wait-learnt-10", "full"}
    watched = Inputs(plan, {}).fingerprints(tmp_path, [TUNED])[TUNED]
    assert watched.keys() == {"data/resources/nllb", "data/resources/marian-en-de"}

    # LoRA has changed the matrices by its rank, and nothing else.
    base, before = root / paths.PRETRAINED / "de/base", converted(root, "marian-en-de").network
    tuned = read_model(base, CPU).network.state_dict()
    changes = {name: tuned[name] - each for name, each in before.state_dict().items()}
    changed = {name for name, each in changes.items() if each.any()}
    assert changed == {name for name in changes if ".parts." in name and "weight" in name}
    assert torch.linalg.matrix_rank(changes["source_stack.parts.0.query.weight"], atol=1e-5) == 2
    # It is taken up again without training.
    weights = (base / "weights.safetensors").read_bytes()
    monkeypatch.delattr("simmt.pipeline.training.job.Trainer")
    run(plan, "pretrain@base-de")
    assert (base / "weights.safetensors").read_bytes() == weights

    moved = shutil.copytree(root / paths.MODELS / "de/nmt-1", tmp_path / "model")
    assert read_model(base, CPU).source_counts == read_model(moved, CPU).source_counts != {}
    assert json.loads((moved / "config.json").read_text())["training"]["unconstrained"]
    translator = TextTranslator.load(moved)
    stream, (made,) = translator.stream(2), translator.translate(["A red star."], 2)
    assert "".join(stream.push("A red star.") + stream.finish()) == made.text
    assert str(root) not in (moved / "tokenizer/tokenizer_config.json").read_text()
    shutil.copytree(root / "data/resources/t5", moved / "tokenizer", dirs_exist_ok=True)
    with pytest.raises(InputError, match="tokeniser is not the one that it was trained with"):
        Translator.load(moved)
