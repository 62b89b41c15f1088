# Other people's uses of the picture, on one Transformer. docs/systems.md describes them.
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
  splits:
    train: train
    val: val
    test2016: test_2016_flickr
    test2017: test_2017_flickr
    coco: test_2017_mscoco
  descriptions: # for the retrieval system's describer
    splits: {train: train, val: val}
images:
  missing: error # or drop, mask, or mask-train
  limit: null
align: []
vocabulary:
  subwords: 3000

features:
  res4: {detector: encoder, weights: timm/resnet50.a1_in1k, layer: 3, grid: 4}
  pool5: {detector: encoder, weights: timm/resnet50.a1_in1k, output: pooled}
  classes: {detector: encoder, weights: timm/resnet50.a1_in1k, output: posteriors}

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
  dropout: 0.2
  standardize: true
  zero_start: true
train:
  optimizer: muon
  precision: auto
  schedule: linear
  lr: 0.008
  weight_decay: 0.2
  batch_size: 1000
  batch_unit: tokens
  steps: 2000
  validate_every: 5
  validate_on: [wait-1, full]
  stop_on: bleu

pretrained: {}
text_systems:
  nmt: {regime: multi-path}
  nmt-bidirectional:
    {regime: consecutive, model: {bidirectional: true}, train: {validate_on: [full]}}
image_systems:
  mmt: {regime: multi-path, features: [res4]}
  gated: {regime: multi-path, features: [pool5], fusion: {name: gated}}
  selective: {regime: multi-path, features: [res4], fusion: {name: selective}}
  decoder-sum: {regime: multi-path, features: [res4], fusion: {name: decoder-sum}}
  hierarchical: {regime: multi-path, features: [res4], fusion: {name: decoder-hierarchical}}
  image-word: {regime: multi-path, features: [pool5], fusion: {name: global, into: [source-word]}}
  encoder-init: {regime: multi-path, features: [pool5], fusion: {name: global, into: [encoder]}}
  decoder-init:
    {regime: multi-path, features: [pool5, classes], fusion: {name: global, into: [decoder]}}
  both-init:
    {regime: multi-path, features: [pool5], fusion: {name: global, into: [encoder, decoder]}}
  source-add:
    {regime: multi-path, features: [classes], fusion: {name: global, into: [source-embeddings]}}
  target-mul:
    {regime: multi-path, features: [pool5], fusion: {name: global, into: [target-embeddings]}}
  imagination: {regime: multi-path, features: [pool5], fusion: {name: imagination}, beta: 1}
  neighbours: {regime: multi-path, features: [res4], fusion: {name: neighbours}}
  describer:
    describes: target
    features: [res4]
    fusion: {name: decoder-sum}
    train: {steps: 1000, validate_every: 1}
fine_tune:
  parents: []
  recipes: {}

probes:
  masks: []
  contrastive: []
evaluate:
  policies: [wait-1, wait-3, full]
  beam: 5
  baseline: nmt
  against: [phrase-based, reranked]
  phrase_based:
    phrase-based: {}
  retrieval:
    retrieval: {describer: describer-res4, encoder: nmt-bidirectional}
  rerankers:
    reranked: {lists_of: phrase-based, models: [nmt-bidirectional, nmt]}
    reranked-neighbours: {lists_of: phrase-based, models: [nmt-bidirectional, neighbours-res4]}
