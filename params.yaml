# The demo: drawn scenes, a small detector and tiny models. docs/params.md explains every key.
version: 1

langs: [de, cs] # the scenes are captioned in fr too
seeds: [1]

demo:
  draw: [scenes]
  train: [detector]
  scenes: {train: 400, val: 30, test: 100, seed: 0}
  detector: {steps: 180, batch_size: 8, lr: 0.01}

inputs:
  multi30k: data/demo/multi30k
  entities: data/demo/entities.zip
  images: data/demo/images
corpus:
  source: en
  splits: {train: train, val: val, test: test}
images:
  missing: error # or drop, or mask
  limit: null
align: [entities]
vocabulary:
  min_count: 1

features:
  butd:
    detector: butd
    weights: data/weights/demo.safetensors
    regions: 3 # as many as a scene can hold
    proposals: 8
    selection: port # it refines the boxes, which so brief a training leaves rough

model:
  encoder_layers: 1
  decoder_layers: 1
  width: 48
  feed_forward: 48
  heads: 4
  dropout: 0.0
  attention_dropout: 0.0
  activation_dropout: 0.0
fusion:
  name: cross-modal
  dropout: 0.0
  standardize: true
train:
  optimizer: muon
  schedule: linear
  lr: 0.015
  weight_decay: 0.3
  label_smoothing: 0.0
  multi_path: [1, 2, 3, full, full, full] # with fewer whole sentences, Czech learns to guess
  batch_size: 32
  batch_unit: sentences
  epochs: 10
  validate_every: 5
  validate_on: [wait-1, full]
  stop_on: bleu

pretrained: {}
text_systems:
  nmt: {regime: multi-path}
image_systems:
  mmt: {regime: multi-path, regions: detected}
  mmt-sup: {regime: multi-path, regions: gold, beta: 1}
fine_tune:
  parents: [mmt]
  recipes:
    sup-ft:
      regions: gold
      beta: 1
      train: {lr: 0.005, epochs: 3}

probes:
  masks: []
  contrastive: []
evaluate:
  policies: [wait-1, wait-2, wait-3, full]
  baseline: nmt
