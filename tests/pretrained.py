"""Small random translators, saved as those on the hub are."""

import io
import json

import sentencepiece
import torch
import transformers

LINES = ["A man sleeps in a green room.", "Two dogs, both wet, run.", "", "Hi"]
ALPHABET = "abcdefghijklmnopqrstuvwxyz äöüß -'"
SIZES = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "init_std": 0.5}
SIZES |= {
    f"{side}_{key}": 2 for side in ("encoder", "decoder") for key in ("ffn_dim", "attention_heads")
}
SIZES |= {"max_position_embeddings": 512}
OPUS_MT = {"activation_function": "swish", "scale_embedding": True}
# As flan-t5-small, whose heads do not divide its width.
FLAN_T5 = {"d_model": 16, "d_kv": 4, "d_ff": 8, "num_layers": 2, "num_heads": 3}
FLAN_T5 |= {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}


def unsettle(network):
    """A new network's norms and biases are all alike, so a mix-up of them would not show."""
    for each in network.parameters():
        if each.dim() == 1:
            each.data += torch.randn_like(each) / 4
    return network


def save_marian(folder, codes=(), end=0, renormalises=True):
    """With the generation config of Helsinki-NLP's models, whose end token has any id."""
    folder.mkdir(parents=True)
    sentences = [*LINES, "Ein roter Stern liegt über einem Kreuz.", ALPHABET] * 3
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sentences), model_writer=(made := io.BytesIO()), vocab_size=60,
        model_type="bpe", minloglevel=2,
    )  # fmt: skip
    (folder / "pieces.spm").write_bytes(made.getvalue())
    learnt = sentencepiece.SentencePieceProcessor(model_proto=made.getvalue())
    pieces = ["<unk>", *map(learnt.id_to_piece, range(3, 60)), *codes, "<pad>"]
    pieces.insert(end, "</s>")
    (folder / "vocab.json").write_text(json.dumps({piece: n for n, piece in enumerate(pieces)}))
    files = map(str, [folder / "pieces.spm", folder / "pieces.spm", folder / "vocab.json"])
    langs = {"source_lang": "en", "target_lang": "gem" if codes else "de"}
    transformers.MarianTokenizer(*files, **langs).save_pretrained(folder)
    pad = len(pieces) - 1
    ids = {"eos_token_id": end, "pad_token_id": pad, "decoder_start_token_id": pad}
    torch.manual_seed(0)
    network = transformers.MarianMTModel(
        transformers.MarianConfig(vocab_size=len(pieces), **ids, **SIZES, **OPUS_MT)
    )
    torch.nn.init.normal_(network.final_logits_bias)
    network.final_logits_bias[0, end] = -20  # or it would write nothing
    unsettle(network)
    network.generation_config.update(
        bad_words_ids=[[pad]], forced_eos_token_id=end, max_length=512, num_beams=4,
        renormalize_logits=renormalises,
    )  # fmt: skip
    network.save_pretrained(folder)
    return pieces


def save_translators(root):
    pieces = save_marian(root / "data/resources/marian-en-de")
    folder = root / "data/resources/nllb"
    words = ["<s>", "<pad>", "</s>", "<unk>", *pieces[2:-1], "eng_Latn", "deu_Latn"]
    tokenizer = transformers.NllbTokenizer(
        {word: n for n, word in enumerate(words)}, [], extra_special_tokens=words[-2:]
    )
    tokenizer.save_pretrained(folder)
    config = transformers.M2M100Config(vocab_size=len(tokenizer), **SIZES)
    unsettle(transformers.M2M100ForConditionalGeneration(config)).save_pretrained(folder)

    save_marian(root / "data/resources/germanic", [">>deu<<", ">>nl<<"])
    folder, marian = root / "data/resources/m2m100", root / "data/resources/marian-en-de"
    (root / "vocab.json").write_text(json.dumps({word: n for n, word in enumerate(words[:-2])}))
    tokenizer = transformers.M2M100Tokenizer(str(root / "vocab.json"), str(marian / "pieces.spm"))
    tokenizer.save_pretrained(folder)
    config = transformers.M2M100Config(vocab_size=len(words) + 106, **SIZES)
    unsettle(transformers.M2M100ForConditionalGeneration(config)).save_pretrained(folder)

    folder, scored = root / "data/resources/t5", [(piece, -1.0) for piece in pieces[2:-1]]
    special = [(piece, 0.0) for piece in ("<pad>", "</s>", "<unk>")]
    (tokenizer := transformers.T5Tokenizer(special + scored, extra_ids=2)).save_pretrained(folder)
    config = transformers.T5Config(
        vocab_size=len(tokenizer) + 3, decoder_start_token_id=0, **FLAN_T5
    )
    network = unsettle(transformers.T5ForConditionalGeneration(config))
    network.lm_head.weight = torch.nn.Parameter(torch.randn_like(network.lm_head.weight))
    network.save_pretrained(folder)
