# Our best small model, in under an hour of a CPU a language. docs/params.md explains every key.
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
  subwords: 5000
  placeholders: true

features:
  detr:
    detector: detr
    weights: facebook/detr-resnet-50
    regions: 36
    short_side: 320
    precision: auto

model:
  encoder_layers: 4
  decoder_layers: 2
  width: 128
  feed_forward: 256
  heads: 4
  rotary: true
  dropout: 0.1
  attention_dropout: 0.0
  activation_dropout: 0.0
fusion:
  name: cross-modal
  dropout: 0.2
  standardize: true
  zero_start: true
train:
  optimizer: muon
  precision: auto
  schedule: linear
  lr: 0.008
  weight_decay: 0.2
  batch_size: 1500
  batch_unit: tokens
  steps: 9000
  minutes: 55 # only for the start, since systems that are compared need equal steps
  validate_every: 5
  validate_on: [wait-1, full]
  stop_on: bleu

pretrained:
  base: {regime: multi-path}
text_systems:
  nmt: {start: base, learn_policy: true, train: {steps: 950, minutes: null, lr: 0.0005}}
image_systems:
  mmt-overlap:
    start: base
    learn_policy: true
    train: {steps: 950, minutes: null, lr: 0.0005, fusion_lr: 0.006}
    beta: 0.3
    fusion: {name: cross-modal, geometry: true}
  mmt:
    start: base
    train: {steps: 950, minutes: null, lr: 0.0005, fusion_lr: 0.006}
  mmt-sup:
    start: base
    train: {steps: 950, minutes: null, lr: 0.0005, fusion_lr: 0.006}
    regions: gold
    beta: 0.3
fine_tune:
  parents: [mmt]
  recipes:
    sup-ft:
      regions: gold
      beta: 1
      train: {steps: 475, minutes: null, lr: 0.0005}

probes:
  masks: []
  contrastive: []
evaluate:
  policies: [wait-1, wait-2, wait-3, wait-4, full, wait-1-to-2-50, wait-1-to-2-65, wait-1-to-2-80,
    wait-learnt-5, wait-learnt-10, wait-learnt-20]
  baseline: nmt
