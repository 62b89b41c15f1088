# The paper's regions, gold features and alignments, and no model. docs/params.md explains every key.
version: 1

langs: [de, fr, cs]
seeds: [1]

demo:
  draw: []
  train: []

inputs:
  multi30k: data/multi30k
  entities: data/entities
  images: data/images
corpus:
  source: en
  splits:
    train: train
    val: val
    test2016: test_2016_flickr
    test2017: test_2017_flickr
    coco: test_2017_mscoco
images:
  missing: error # or drop, or mask
  limit: null
align: [entities]
vocabulary:
  min_count: 1

features:
  butd:
    detector: butd
    weights: unc-nlp/frcnn-vg-finetuned
    regions: 36
    selection: caffe
    precision: auto # float16 on a GPU, and bfloat16 on a CPU that has it

model: {}
fusion: {}
train: {}

pretrained: {}
text_systems: {}
image_systems: {}
fine_tune:
  parents: []
  recipes: {}

probes:
  masks: []
  contrastive: []
evaluate:
  policies: [] # nothing is translated; list some when you add a system
  baseline: null
