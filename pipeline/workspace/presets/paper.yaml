# The paper's experiments: 81 Transformer-base models, for GPUs. docs/params.md explains every key.
version: 1

langs: [de, fr, cs]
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

model:
  encoder_layers: 6
  decoder_layers: 6
  width: 512
  feed_forward: 2048
  heads: 8
  dropout: 0.1
  attention_dropout: 0.1
  activation_dropout: 0.1
fusion:
  name: cross-modal
  heads: 1
  dropout: 0.5
train:
  schedule: noam
  lr: 0.2 # a factor: the rate peaks at 1.4e-4
  warmup_steps: 4000
  label_smoothing: 0.1
  clip_norm: 1.0
  precision: tf32 # float32 is exact, and slower on a GPU
  batch_size: 32
  batch_unit: sentences
  epochs: 100
  steps: null
  patience: 30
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
  mmt: {regime: prefix, regions: detected}
  mmt-sup: {regime: prefix, regions: gold, alpha: 1, beta: 1}
fine_tune:
  parents: [mmt]
  recipes:
    sup-ft:
      regions: gold
      alpha: 1
      beta: 1
      train: {schedule: constant, lr: 1.0e-5}
    ft: # the control: as much more training, without supervision
      regions: detected
      beta: 0
      train: {schedule: constant, lr: 1.0e-5}

probes:
  masks: []
  contrastive: []
evaluate:
  policies: [wait-1, wait-2, wait-3, full]
  baseline: nmt
