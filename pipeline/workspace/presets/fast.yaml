# Tiny models in minutes on a CPU. docs/params.md explains every key.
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
  min_count: 2

features:
  detr:
    detector: detr
    weights: facebook/detr-resnet-50
    regions: 36
    short_side: 320

model:
  encoder_layers: 4
  decoder_layers: 4
  width: 128
  feed_forward: 256
  heads: 4
  dropout: 0.1
  attention_dropout: 0.0
  activation_dropout: 0.0
fusion:
  name: cross-modal
  dropout: 0.2
  standardize: true
  zero_start: true
train:
  schedule: linear
  lr: 0.004
  weight_decay: 0.05
  batch_size: 800
  batch_unit: tokens
  minutes: 4
  steps: null
  validate_on: [wait-1, full]
  stop_on: bleu

text_systems:
  nmt: {regime: prefix}
image_systems:
  mmt: {regime: prefix, regions: detected}
  mmt-sup: {regime: prefix, regions: gold, beta: 1}
fine_tune:
  parents: [mmt]
  recipes:
    sup-ft:
      regions: gold
      beta: 1
      train: {lr: 0.0005, minutes: 1.5}

evaluate:
  policies: [wait-1, wait-2, wait-3, full]
  baseline: nmt
