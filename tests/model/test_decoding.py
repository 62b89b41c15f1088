import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from simmt.model import InputError, Translator
from simmt.model.extending import Policy
from simmt.model.fusions import FUSIONS
from simmt.model.inputs import pad_regions
from simmt.model.reading import ReadHead
from simmt.model.vocabulary import BOS, EOS, PAD, UNK
from tests.models import EVERYWHERE, WORDS, new_model, random_regions, shared_model

CPU = torch.device("cpu")
models = st.builds(
    shared_model,
    st.sampled_from(list(FUSIONS)),
    st.sampled_from(["recompute", "cache"]),
    subwords=st.booleans(),
    rotary=st.booleans(),
)
sentences = st.lists(st.sampled_from([*WORDS, "unseen", "ad", "abce"]), min_size=1, max_size=7)
ADAPTIVE = ["wait-if-worse-1", "wait-if-diff-1", "wait-if-diff-2", "wait-if-unsure-2-25"]
policies = st.sampled_from(["wait-1", "wait-2", "wait-3", "full", "wait-1-to-3-25", *ADAPTIVE])


def streamed(translator, words, policy, regions):
    stream = translator.stream(regions=regions, policy=policy)
    return [*(stream.push(word) for word in words), stream.finish()], stream.translation


class PlainDecoder:
    """One sentence, no cache: the network is shown only what has been read."""

    @torch.inference_mode()
    def __init__(self, model, words, policy, regions):
        self.model, self.network, of_target = model, model.network, model.target_vocabulary
        self.source = [*map(model.source_vocabulary.spell, words), [EOS]]
        width = self.network.config.feature_width
        self.visual = self.network.fusion.prepare(
            pad_regions([regions] if width else [None], width, CPU)
        )
        self.target, self.seen, self.delays, self.score, read = [BOS], [], [], 0.0, 1
        while self.target[-1] != EOS:
            in_word = self.target[-1] >= of_target.first_open
            while not in_word and read < len(self.source) and self.reads(policy, read):
                read += 1
            scores, allowed = self.scores(read), set(range(len(of_target))) - {PAD, BOS}
            allowed -= {UNK} if of_target.open_subwords else set()
            allowed -= {EOS} if in_word else set()
            if len(self.target) > 2 * len(self.ids(min(read, len(words)))) + 10:
                allowed = {i for i in allowed if i < of_target.first_open} if in_word else {EOS}
            self.target.append(best := max(sorted(allowed), key=scores.__getitem__))
            self.seen.append(len(self.ids(read)))
            self.score += float(scores[best])
            if EOS < best < of_target.first_open:
                self.delays.append(min(read, len(words)))
        self.words = of_target.decode(self.target[1:-1])

    def ids(self, read):
        return [each for word in self.source[:read] for each in word]

    def scores(self, read):
        network, ids = self.network, self.ids(read)
        seen = [*self.seen, len(ids)] if network.config.history == "cache" else [len(ids)]
        encoded = network.encode(torch.tensor([self.ids(None)[: max(seen)]]), self.visual)
        states, _ = network.decode(torch.tensor([self.target]), encoded, torch.tensor([seen]))
        return torch.nn.functional.linear(states[0, -1], *network.output_layer()).log_softmax(0)

    def reads(self, policy, read):
        match policy.split("-"):
            case ["wait", k]:
                return read < int(k) + len(self.delays)
            case ["wait", least, "to", most, percent]:
                is_unsure = self.reads(f"wait-if-unsure-1-{percent}", read)
                return self.reads(f"wait-{most if is_unsure else least}", read)
            case ["wait", "if", "unsure", start, percent]:
                return read < int(start) or 100 * self.scores(read).exp().max() < int(percent)
            case ["wait", "if", rule, start] if read > int(start):
                so_far, with_one_more = self.scores(read - 1), self.scores(read)
                best = so_far.argmax()
                if rule == "worse":
                    return with_one_more[best] < so_far[best] - 1e-4
                return with_one_more.argmax() != best
        return True


@given(models, st.lists(sentences, min_size=1, max_size=3), policies)
def test_batches_streams_and_scores_equal_plain_decoding(model, batch, policy):
    translator, of_target = Translator(model), model.target_vocabulary
    regions = [random_regions(row, count=2 * row) for row in range(len(batch))]
    translations = translator.translate(batch, regions=regions, policy=policy)
    scores = translator.score(batch, [m.words for m in translations], None, regions, policy=policy)
    for words, image, made, score in zip(batch, regions, translations, scores, strict=True):
        plain = PlainDecoder(model, words, policy, image)
        assert (made.words, made.delays) == (plain.words, plain.delays)
        # An untrained model may spell a word in other pieces than scoring does.
        if of_target.encode(made.words) == plain.target[1:-1]:
            assert score == pytest.approx(plain.score, abs=1e-3)
        released, whole = streamed(translator, words, policy, image)
        assert whole == made
        assert [word for part in released for word in part] == made.words


@given(models, sentences, sentences, sentences, policies.filter(lambda name: name != "full"))
def test_unread_words_never_change_what_was_written(model, start, ending, other_ending, policy):
    sources, images = [start + ending, start + other_ending], [random_regions(0)] * 2
    written = [
        [word for word, delay in zip(each.words, each.delays, strict=True) if delay <= len(start)]
        for each in Translator(model).translate(sources, regions=images, policy=policy)
    ]
    assert written[0] == written[1]


@pytest.mark.parametrize("policy", ADAPTIVE)
def test_an_adaptive_policys_delays_depend_on_the_sentence(policy):
    batch = [[*WORDS[first:], *WORDS[:first]] for first in range(12)]
    made = Translator(shared_model("none", "cache")).translate(batch, policy=policy)
    assert len({tuple(each.delays[:4]) for each in made}) > 2
    start = int(policy.split("-")[3]) + ("unsure" not in policy)  # a look ahead is a read
    assert min(delay for each in made for delay in each.delays) == start


class Fickle(Policy):
    """It looks back last, so the newest prediction is not the one to write from."""

    def reads(self, state):
        return state.likeliest() % 2 != state.likeliest(without=2) % 2


@pytest.mark.parametrize("fusion", ["none", "decoder-sum"])
def test_policies_that_share_an_encoding_write_what_the_plain_network_does_alone(fusion):
    batch = [[*WORDS[first:], *WORDS[: first // 2]] for first in range(6)]
    model, images = shared_model(fusion, "cache"), [*map(random_regions, range(6))]
    under, alone = Translator(model).under_any_policy(batch, images), Translator(model)
    alone._predictor = lambda: model.network
    for policy in (Fickle(), "wait-1", "wait-if-diff-1"):
        assert under(policy) == alone.translate(batch, None, images, policy=policy)


@pytest.mark.parametrize("width", [8, 32])  # under and over the size of the vocabulary
@torch.no_grad()
def test_the_read_head_sees_what_stored_ones_were_taught_on(width):
    network = new_model(width=width).network
    (weight, bias), states = network.output_layer(), torch.randn(5, width)
    logits = states @ weight.T + bias
    recovered, odds = (logits - bias) @ torch.linalg.pinv(weight).T, logits.softmax(dim=1)
    entropy = torch.special.entr(odds).sum(dim=1, keepdim=True)
    parts = torch.layer_norm(recovered, [width]), 4 * odds.topk(2).values, entropy
    found = ReadHead(network).summary(states, logits)
    torch.testing.assert_close(found, torch.cat(parts, dim=1), atol=1e-4, rtol=0)


def test_a_bounded_policy_uses_all_the_room_between_its_schedules():
    batch = [[*WORDS[first:], *WORDS[:first]] for first in range(12)]
    made = Translator(shared_model("none", "cache")).translate(batch, policy="wait-1-to-3-25")
    lags = {delay - written for each in made for written, delay in enumerate(each.delays[:8])}
    assert lags == {1, 2, 3}


def test_subwords_keep_the_schedule_in_words_and_are_never_unknown():
    model = new_model(subwords=True)
    bias = model.network.output_bias.data
    bias[EOS], bias[UNK] = -100, 100
    bias[model.target_vocabulary.first_open :] += 1
    (made,) = Translator(model).translate(["abcd a unseen bad c"], 2)
    assert made.delays[:4] == [2, 3, 4, 5] and len(made.delays) == len(made.words)
    assert max(map(len, made.words)) > 2 and all(word.isupper() for word in made.words)


def test_a_word_that_would_never_end_is_cut_off():
    model = new_model(subwords=True)
    model.network.output_bias.data[model.target_vocabulary.first_open] = 100
    (made,) = Translator(model).translate(["d"])
    assert [word[:-1] for word in made.words] == ["A" * 12]


@pytest.mark.parametrize("fusion", FUSIONS)
def test_the_models_above_do_depend_on_what_they_read(fusion):
    batch = [["a", word, "c"] for word in WORDS]
    made = Translator(shared_model(fusion, "cache")).translate(batch, 1, [random_regions(0)] * 12)
    assert len({each.words[0] for each in made}) == 1
    assert len({tuple(each.words[:3]) for each in made}) > 2


def test_a_stream_waits_k_words_and_the_end_costs_a_read():
    model = new_model()
    model.network.output_bias.data[EOS] = -100
    released, whole = streamed(Translator(model), list("abcd"), "wait-3", None)
    assert [len(part) for part in released] == [0, 0, 1, 1, 16]
    assert whole.delays == [3] + [4] * 17


def test_a_translation_that_ends_early_releases_nothing_more():
    model = new_model()
    model.network.output_bias.data[EOS] = 100
    assert streamed(Translator(model), list("abc"), "wait-1", None)[0] == [[]] * 4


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
        (lambda t: t.translate(["a"], 1, [None], policy="full"), "Choose one"),
        (lambda t: t.translate(["a"], None, [None], policy="wait-if-unsure-1-100"), "1 to 99"),
        (lambda t: t.translate(["a"], None, [None], policy="wait-2-to-2-50"), "Raise the second"),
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


@pytest.mark.parametrize("place", EVERYWHERE)
def test_a_stream_equals_a_batch_wherever_the_images_vector_goes(place):
    model, image, words = new_model("global", "cache"), random_regions(0), list("abcde")
    model.network.fusion.into, model.network.fusion.has_source_word = [place], "word" in place
    (made,) = Translator(model).translate([words], 2, [image])
    assert made.words and streamed(Translator(model), words, "wait-2", image)[1] == made


def test_a_policy_cannot_ask_for_an_unread_word():
    class Peeking(Policy):
        def reads(self, state):
            return state.next_word(without=-1).argmax(dim=1) == EOS

    with pytest.raises(InputError, match="unread words"):
        Translator(shared_model()).translate(["a b c"], policy=Peeking())
