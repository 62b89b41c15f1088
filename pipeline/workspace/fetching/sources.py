"""Where each public input lies, and what is known of its content."""

GITHUB = "https://github.com"

MULTI30K = f"{GITHUB}/multi30k/dataset/archive/a3d2e0d.zip"
MULTI30K_LANGS = {
    **dict.fromkeys(("train", "val", "test_2016_flickr"), ("cs", "de", "en", "fr")),
    **dict.fromkeys(("test_2017_flickr", "test_2017_mscoco"), ("de", "en", "fr")),
}
MULTI30K_FILES = sorted(
    [f"image_splits/{stem}.txt" for stem in MULTI30K_LANGS]
    + [f"raw/{stem}.{lang}.gz" for stem, langs in MULTI30K_LANGS.items() for lang in langs]
)
# Of sha256sum's output for those files. GitHub does not promise the same bytes for an archive.
MULTI30K_SHA256 = "34cc7ee4d519174a41fc13ee493f5491afef9022f02c87addea11edee98b315f"
# These come from the same archive. No checksum of them is known, so only the commit pins them.
TEST_2018 = "test_2018_flickr"
TEST_2018_FILES = [
    f"image_splits/{TEST_2018}.txt",
    *(f"raw/{TEST_2018}.{lang}.gz" for lang in ("cs", "de", "en", "fr")),
]
TASK_2_STEMS = ("train", "val", "test_2016")
TASK_2_FILES = [
    *(f"task2/image_splits/{stem}_images.txt" for stem in TASK_2_STEMS),
    *(f"task2/raw/{stem}.{number}.de.gz" for stem in TASK_2_STEMS for number in range(1, 6)),
]

ENTITIES_COMMIT = "68b3d6f12d1d710f96233f6bd2b6de799d6f4e5b"
ENTITIES = f"{GITHUB}/BryanPlummer/flickr30k_entities/raw/{ENTITIES_COMMIT}/annotations.zip"
ENTITIES_GIT_HASH = "95513f3315f98068d0aeb558649ebe09fbeffe95"

# The lists are found in this archive by their names and checksums.
LABELS_COMMIT = "85ec9b77bb57c125d6d604305bb525d9f50692be"
LABELS = f"{GITHUB}/airsplay/py-bottom-up-attention/archive/{LABELS_COMMIT}.zip"
LABELS_SHA256 = {
    "objects_vocab.txt": "d985096938db111f585a311ff0a2ee9092fbc325c3a619ac9622e57e5389722f",
    "attributes_vocab.txt": "19981b5a288f284c576545a21de78634f1a78c26b6949f7acf12b924739fdc66",
}

# NLTK's own index gives WordNet's address and checksum.
NLTK_INDEX = "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/index.xml"

METEOR = f"{GITHUB}/cmu-mtlab/meteor/raw/57a9ec5d5f65/data"
# By language: the table's name, and its `git hash-object`.
METEOR_TABLES = {
    "de": ("paraphrase-de.gz", "d42e69a28dcdb02a0087a02394e815e6f813db83"),
    "fr": ("paraphrase-fr.gz", "5f2bfeb1a3d8ad8756562cee2ae31d4a139472c5"),
    "cs": ("paraphrase-cz.gz", "5ab85cad02d7e5b3922a11803235c2ce46b8c9e6"),
}
