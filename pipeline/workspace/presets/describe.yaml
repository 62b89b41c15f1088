# WMT17's task 2: a German description from the picture alone. docs/systems.md explains it.
version: 1

langs: [de]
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
  splits: {train: train, val: val, test2016: test_2016_flickr}
  descriptions:
    splits: {train: train, val: val, test2016: test_2016}
images:
  missing: error # or drop
  limit: null
align: []
vocabulary:
  subwords: 3000

features:
  res4: {detector: encoder, weights: timm/resnet50.a1_in1k, layer: 3, grid: 4}
  siglip: {detector: encoder, weights: google/siglip-base-patch16-224, grid: 7, precision: auto}

model:
  encoder_layers: 1
  decoder_layers: 2
  width: 128
  feed_forward: 256
  heads: 4
  rotary: true
  dropout: 0.1
  attention_dropout: 0.0
  activation_dropout: 0.0
fusion:
  name: decoder-sum
  dropout: 0.2
  standardize: true
train:
  optimizer: muon
  precision: auto
  schedule: linear
  lr: 0.008
  weight_decay: 0.2
  batch_size: 1000
  batch_unit: tokens
  epochs: 4
  stop_on: cider

added_text:
  captions: {text: captions} # with the one in the split train, five English ones an image
pretrained: {}
text_systems:
  nmt: # it translates for cuni
    regime: consecutive
    model: {encoder_layers: 3, bidirectional: true}
    train: {epochs: 12, validate_every: 4, stop_on: bleu}
image_systems:
  baseline: {describes: target, features: [res4]}
  cmu:
    describes: target
    features: [res4]
    fusion: {name: second-decoder}
    beta: 1
    extra_text: [captions]
  english: {describes: source, features: [res4], extra_text: [captions]}
  ours: {describes: target, features: [siglip]}
fine_tune:
  parents: []
  recipes: {}

probes:
  masks: []
  contrastive: []
evaluate:
  policies: [full]
  beam: 5
  baseline: baseline
  against: [constant, nearest-image]
  chains:
    cuni: {describer: english-res4, translator: nmt}
  yardsticks: {constant: true, human: true, nearest_image: [siglip]}
