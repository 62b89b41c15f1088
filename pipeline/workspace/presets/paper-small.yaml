# The paper's experiments for a CPU: an hour a language. docs/params.md explains every key.
version: 1

langs: [de, fr, cs]
seeds: [1] # with [1, 2, 3], the claims' intervals cover the luck of training too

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
images:
  missing: mask # so every system trains on all the text, with whatever photographs there are
  limit: null
align: [entities]
vocabulary:
  min_count: 1

features:
  detr:
    detector: detr
    weights: facebook/detr-resnet-50
    regions: 36
    short_side: 224
    precision: auto
  descriptions: # `simmt init --descriptions FILE` names the file
    detector: descriptions
    file: data/descriptions/descriptions.json

model:
  encoder_layers: 3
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
  heads: 1
  dropout: 0.2
  standardize: true
  zero_start: true
train:
  optimizer: muon
  precision: auto
  schedule: linear
  lr: 0.008
  weight_decay: 0.2
  batch_size: 800
  batch_unit: tokens
  steps: 900
  validate_every: 100 # so only at the end, and every system is scored after all its steps
  validate_on: [full]
  stop_on: meteor

pretrained: {}
text_systems:
  nmt: {regime: prefix}
  nmt-consecutive: {regime: consecutive}
  nmt-wait1: {regime: wait-1, train: {validate_on: [wait-1]}}
  nmt-wait2: {regime: wait-2, train: {validate_on: [wait-2]}}
  nmt-wait3: {regime: wait-3, train: {validate_on: [wait-3]}}
image_systems:
  mmt: {regime: prefix}
  # It has as many steps as a fine-tuning of mmt has in all.
  mmt-sup: {regime: prefix, features: [detr], regions: gold, beta: 1, train: {steps: 1100}}
fine_tune:
  parents: [mmt]
  recipes:
    sup-ft:
      features: [detr]
      regions: gold
      beta: 1
      train: {steps: 200, lr: 0.002}
    ft: # the control: as much more training, without supervision
      features: [detr]
      train: {steps: 200, lr: 0.002}

probes:
  masks: []
  contrastive: []
evaluate:
  policies: [wait-1, wait-2, wait-3, full]
  baseline: nmt
