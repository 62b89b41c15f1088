import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from simmt.model import InputError, Translator
from simmt.model.fusions import FUSIONS
from simmt.model.inputs import pad_regions
from simmt.model.vocabulary import BOS, EOS, PAD
from tests.models import WORDS, new_model, random_regions, shared_model

CPU = torch.device("cpu")
models = st.builds(
    shared_model, st.sampled_from(list(FUSIONS)), st.sampled_from(["recompute", "cache"])
)
sentences = st.lists(st.sampled_from([*WORDS, "unseen"]), min_size=1, max_size=7)
ks = st.sampled_from([1, 2, 3, None])


def streamed(translator, words, k, regions):
    stream = translator.stream(k, regions)
    return [*(stream.push(word) for word in words), stream.finish()], stream.translation


@torch.inference_mode()
def decode_plainly(model, words, k, regions):
    """One sentence, no cache: the network is shown only what has been read."""
    network, source = model.network, [*model.source_vocabulary.encode(words), EOS]
    width = network.config.feature_width
    visual = network.fusion.prepare(pad_regions([regions if width else None], width, CPU))
    target, reads, total = [BOS], [], 0.0
    while target[-1] != EOS:
        reads.append(min(k + len(target) - 1, len(source)) if k else len(source))
        encoded = network.encode(torch.tensor([source[: reads[-1]]]), visual)
        seen = reads if network.config.history == "cache" else reads[-1:]
        states, _ = network.decode(torch.tensor([target]), encoded, torch.tensor([seen]))
        scores = torch.nn.functional.linear(states[0, -1], *network.output_layer()).log_softmax(0)
        best = max((i for i in range(len(scores)) if i not in (PAD, BOS)), key=scores.__getitem__)
        target.append(best if len(target) <= 2 * min(reads[-1], len(words)) + 10 else EOS)
        total += float(scores[target[-1]])
    delays = [min(read, len(words)) for read in reads[:-1]]
    return model.target_vocabulary.decode(target[1:-1]), delays, total


@given(models, st.lists(sentences, min_size=1, max_size=3), ks)
def test_batches_streams_and_scores_equal_plain_decoding(model, batch, k):
    translator = Translator(model)
    regions = [random_regions(row, count=2 * row) for row in range(len(batch))]
    translations = translator.translate(batch, k, regions)
    scores = translator.score(batch, [each.words for each in translations], k, regions)
    for words, image, made, score in zip(batch, regions, translations, scores, strict=True):
        expected_words, expected_delays, expected_score = decode_plainly(model, words, k, image)
        assert (made.words, made.delays) == (expected_words, expected_delays)
        assert score == pytest.approx(expected_score, abs=1e-3)
        released, whole = streamed(translator, words, k, image)
        assert whole == made
        assert [word for part in released for word in part] == made.words


@given(models, sentences, sentences, sentences, st.integers(1, 3))
def test_unread_words_never_change_what_was_written(model, start, ending, other_ending, k):
    image = random_regions(0)
    both = Translator(model).translate([start + ending, start + other_ending], k, [image] * 2)
    written = [
        [word for word, delay in zip(each.words, each.delays, strict=True) if delay <= len(start)]
        for each in both
    ]
    assert written[0] == written[1]


@pytest.mark.parametrize("fusion", FUSIONS)
def test_the_models_above_do_depend_on_what_they_read(fusion):
    batch = [["a", word, "c"] for word in WORDS]
    made = Translator(shared_model(fusion, "cache")).translate(batch, 1, [random_regions(0)] * 12)
    assert len({each.words[0] for each in made}) == 1
    assert len({tuple(each.words[:3]) for each in made}) > 2


def test_a_stream_waits_k_words_and_the_end_costs_a_read():
    model = new_model()
    model.network.output_bias.data[EOS] = -100
    released, whole = streamed(Translator(model), list("abcd"), 3, None)
    assert [len(part) for part in released] == [0, 0, 1, 1, 16]
    assert whole.delays == [3] + [4] * 17


def test_a_translation_that_ends_early_releases_nothing_more():
    model = new_model()
    model.network.output_bias.data[EOS] = 100
    assert streamed(Translator(model), list("abc"), 1, None)[0] == [[]] * 4


def test_an_empty_sentence_keeps_its_place():
    translator = Translator(shared_model())
    first, empty, last = translator.translate(["a b", "", ["a", "b"]], 1)
    assert first == last and first.words
    assert empty.words == translator.stream(1).finish() == []
    assert translator.translate([]) == []


def test_attention_covers_each_sentences_own_words_and_regions():
    translator = Translator(shared_model("cross-modal"))
    regions = [random_regions(0, 2), None, random_regions(1, 5)]
    attention = translator.attention(["a b c", "a", "d"], regions)
    assert [each.shape for each in attention] == [(3, 2), (1, 0), (1, 5)]
    torch.testing.assert_close(attention[0].sum(dim=1), torch.ones(3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: t.translate(["a"]), "needs an image"),
        (lambda t: t.translate(["a"], 0, [None]), "1 or more"),
        (lambda t: t.translate("a b", 1, [None]), "list of sentences"),
        (lambda t: t.translate(["a", "b"], 1, [None]), "2 sentences came with 1 images"),
        (lambda t: t.translate(["a"], 1, [torch.ones(2, 7)]), r"\[regions, 6\]"),
        (lambda t: t.translate(["a " * 1001], 1, [None]), "limit is 1,000"),
        (lambda t: t.stream(1, random_regions(0)).push("a b"), "one at a time"),
    ],
)
def test_misuse_is_explained(call, message):
    with pytest.raises(InputError, match=message):
        call(Translator(shared_model("cross-modal")))


def test_a_finished_stream_takes_no_more_words():
    stream = Translator(shared_model()).stream(1)
    stream.finish()
    with pytest.raises(InputError, match="finished"):
        stream.push("a")
