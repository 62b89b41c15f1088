# Does the picture help? `fast` with its controls. docs/results.md describes them.
version: 1

langs: [cs, fr]
seeds: [1, 2, 3]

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
  missing: mask-train
  limit: null
align: [entities]
vocabulary:
  subwords: 5000

features:
  detr:
    detector: detr
    weights: facebook/detr-resnet-50
    regions: 36
    short_side: 320
    precision: auto
  dino: {detector: encoder, weights: facebook/dinov2-small, grid: 8}
  noise: {detector: noise}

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
  lr: 0.0005
  fusion_lr: 0.006
  weight_decay: 0.2
  batch_size: 1500
  batch_unit: tokens
  steps: 400
  minutes: null
  repeat_pictured: 4
  multi_path: [1, 1, 1, 1, 3, full]
  validate_every: 5
  validate_on: [wait-1, full]
  stop_on: bleu

pretrained:
  base: # as in `fast`
    regime: multi-path
    train: {lr: 0.008, steps: 9000, minutes: 55, repeat_pictured: 1, multi_path: [1, 2, 3, 5, full]}
text_systems:
  nmt: {start: base}
image_systems:
  mmt: {start: base, features: [detr, noise]}
  mmt-sup: {start: base, features: [detr], regions: gold, beta: 0.3}
  mmt-overlap:
    start: base
    features: [detr, dino]
    beta: 0.3
    fusion: {name: cross-modal, geometry: true}
fine_tune:
  parents: []
  recipes: {}

probes:
  masks: []
  contrastive: []
evaluate:
  policies: [wait-1, wait-3, full]
  baseline: nmt
