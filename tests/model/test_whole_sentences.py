"""Beam search, the bidirectional encoder, and ensembles."""

from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from simmt.model import InputError, Translator
from simmt.model.decoding import beam_search
from simmt.model.ensemble import Ensemble
from simmt.model.folder import write_model
from simmt.model.inputs import pad_regions
from simmt.model.vocabulary import BOS, EOS, PAD
from tests.models import WORDS, new_model, random_regions, shared_model

batches = st.lists(st.lists(st.sampled_from(WORDS), max_size=4), min_size=1, max_size=3)


@torch.inference_mode()
def next_scores(model, words, target, network=None):
    network = network or model.network
    source = torch.tensor([[*model.source_vocabulary.encode(words), EOS]])
    encoded = network.encode(source, network.prepare(pad_regions([None], 0, "cpu")), None)
    logits = network.predict(torch.tensor([target]), encoded, torch.tensor([[99]]), None).logits
    return logits[0].log_softmax(0).tolist()


def plain_beam(model, words, size, network=None):
    beam, ended = [(0.0, [BOS])], []
    while beam and len(ended) < size:
        is_due = len(beam[0][1]) > (2 * len(words) + 10 if words else 0)
        longer = [
            (score + step, [*target, each])
            for score, target in beam
            for each, step in enumerate(next_scores(model, words, target, network))
            if each == EOS or not (is_due or each in (PAD, BOS))
        ]
        longer.sort(reverse=True)
        ended += [(s / (len(t) - 1), t[1:-1]) for s, t in longer[:size] if t[-1] == EOS]
        beam = [each for each in longer if each[1][-1] != EOS][:size]
    return model.target_vocabulary.decode(max(ended)[1])


@pytest.mark.parametrize("bidirectional", [False, True])
def test_a_beam_equals_a_plain_one_and_differs_from_greedy(bidirectional):
    model, batch = new_model(bidirectional=bidirectional), [list("abc"), [], ["d"], list("ef")]
    made = Translator(model).translate(batch, beam=3)
    assert [each.words for each in made] == [plain_beam(model, words, 3) for words in batch]
    assert made != Translator(model).translate(batch)
    assert set(made[0].delays) <= {3} and len(made[0].delays) == len(made[0].words)


@given(batches, st.booleans())
def test_a_beam_of_one_is_greedy(batch, subwords):
    model, images = shared_model("decoder-sum", subwords=subwords), [random_regions(0)] * len(batch)
    sources = [model.source_vocabulary.encode(words) for words in batch]
    with torch.inference_mode():
        lists = beam_search(model, model.network, sources, pad_regions(images, 6, "cpu"), 1)
        found = [only for (only,) in lists]
    greedy = Translator(model).translate(batch, None, images)
    assert [model.target_vocabulary.decode(each.ids) for each in found] == [g.words for g in greedy]


@pytest.mark.parametrize("fusion", ["none", "global"])
def test_a_bidirectional_encoder_sees_ahead_but_not_padding(fusion):
    model = new_model(fusion, bidirectional=True)
    network, translator = model.network, Translator(model)
    visual = network.prepare(pad_regions([None] * 2, network.config.feature_width, "cpu"))
    one, other = network.encode(torch.tensor([[4, 5, EOS], [4, 6, EOS]]), visual).states
    assert not torch.allclose(one[0], other[0], atol=1e-3)
    image = random_regions(0)
    _, padded = translator.translate(["a b c d e", "f g"], None, [image] * 2)
    stream = translator.stream(None, image)
    assert stream.push("f") == stream.push("g") == [] and stream.finish() == padded.words
    with pytest.raises(InputError, match="whole sentences"):
        translator.stream(3, image)


def test_an_ensemble_takes_the_mean_of_its_members_probabilities():
    models = [new_model(seed=seed) for seed in (0, 1)]
    steps = [[BOS], [BOS, 4]]
    chances = torch.tensor(
        [[next_scores(m, ["a"], target) for target in steps] for m in models]
    ).exp()
    expected = chances.mean(dim=0)[[0, 1], [4, EOS]].log().sum().item()
    assert Translator(*models).score(["a"], ["A"]) == pytest.approx([expected], abs=1e-4)


@given(batches, st.sampled_from([1, 2, None]))
def test_an_ensembles_stream_equals_its_batch(batch, k):
    members = [shared_model("gated", "cache"), shared_model("global", "cache", seed=1)]
    translator, image = Translator(*members), random_regions(0)
    for words, made in zip(
        batch, translator.translate(batch, k, [image] * len(batch)), strict=True
    ):
        stream = translator.stream(k, image)
        assert [w for word in words for w in stream.push(word)] + stream.finish() == made.words


def test_an_ensemble_loads_from_folders_and_searches_a_beam(tmp_path):
    models, batch = {tmp_path / f"{s}": new_model(seed=s) for s in (0, 1)}, [["a", "b"], ["c"]]
    for folder, model in models.items():
        folder.mkdir()
        write_model(model, folder)
    both = Ensemble([each.network for each in models.values()])
    made = Translator.load([*models]).translate(batch, beam=2)
    assert [each.words for each in made] == [plain_beam(model, w, 2, both) for w in batch]


def test_a_simultaneous_model_joins_a_bidirectional_one_for_whole_sentences():
    causal, whole = new_model(history="cache"), new_model(seed=1, bidirectional=True)
    both, batch = Ensemble([causal.network, whole.network]), [["a", "b", "c"], ["c"]]
    translator = Translator(causal, whole)
    made = translator.translate(batch, beam=2)
    assert [each.words for each in made] == [plain_beam(whole, w, 2, both) for w in batch]
    stream = translator.stream()
    assert [w for word in batch[0] for w in stream.push(word)] == []
    assert stream.finish() == translator.translate(batch)[0].words
    with pytest.raises(InputError, match="Give it whole sentences"):
        translator.translate(batch, 1)
    with pytest.raises(InputError, match="differ in their history"):
        Translator(causal, new_model(history="recompute"))


def test_what_cannot_work_is_refused():
    model = shared_model()
    for other in (new_model(subwords=True), new_model("gated"), replace(model, target_lang="fr")):
        with pytest.raises(InputError, match="differ in their"):
            Translator(model, other)
    with pytest.raises(InputError, match="Beam search needs the whole sentence"):
        Translator(model).translate(["a"], 1, beam=2)
    with pytest.raises(InputError, match="Load one of them"):
        Translator(*[shared_model("selective")] * 2).attention(["a"], [random_regions(0)])
