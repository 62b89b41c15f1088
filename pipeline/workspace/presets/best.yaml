# Our best translations: T5, tuned to translate simultaneously. docs/systems.md explains it.
version: 1

langs: [de, fr]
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
  missing: error # or drop, mask, or mask-train
  limit: null
align: [entities]
vocabulary: {} # T5 has its own

features:
  siglip: {detector: encoder, weights: google/siglip-base-patch16-224, grid: 7, precision: auto}

model: {} # T5 keeps its shape
fusion:
  name: cross-modal
  dropout: 0.2
  standardize: true
  zero_start: true
train:
  optimizer: adam
  precision: auto
  schedule: linear
  warmup_share: 0.03
  lr: 0.003
  relative_lr: true
  label_smoothing: 0
  batch_size: 700
  batch_unit: tokens
  multi_path: [1, 2, 3, 5, 7, full, full, full]
  validate_every: 100 # so only at the end
  stop_on: bleu

pretrained:
  base:
    hub: google-t5/t5-small
    regime: multi-path
    model: {dropout: 0, attention_dropout: 0, activation_dropout: 0}
    train: {epochs: 1, schedule: constant} # each system then lets the rate fall
text_systems:
  nmt: {start: base, learn_policy: true, train: {steps: 1500}}
image_systems:
  mmt-overlap:
    start: base
    learn_policy: true
    beta: 0.3
    fusion: {name: cross-modal, geometry: true}
    train: {steps: 1500, fusion_lr: 0.002}
fine_tune:
  parents: []
  recipes: {}

probes:
  masks: []
  contrastive: []
evaluate:
  policies: [wait-1, wait-3, wait-learnt-2, wait-learnt-5, full]
  beam: 4
  baseline: nmt
