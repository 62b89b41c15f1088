# Every kind of network that can lean on another: teachers, added text, a start and its systems.
version: 1

langs: [de, fr, cs]
seeds: [1]

corpus:
  source: en
  splits:
    train: train
    val: val
align: [entities]
vocabulary:
  subwords: 5000
  placeholders: true

features:
  siglip: {detector: encoder, weights: google/siglip-base-patch16-224, grid: 7, precision: auto}

model: {width: 128, heads: 4}
fusion: {name: cross-modal, dropout: 0.2}
train: {optimizer: muon, schedule: linear, lr: 0.008, validate_on: [wait-1, full]}

teachers:
  plain-whole:
    regime: consecutive
    model: {bidirectional: true}
    train: {steps: 2000, validate_on: [full]}
  plain:
    regime: multi-path
    train: {steps: 2000, risk: {share: 0.1}}
added_text:
  distilled: {text: captions, teacher: [plain-whole, plain], beam: 2}
  monotonic: {text: train, teacher: plain, policy: wait-3}

pretrained:
  base:
    regime: multi-path
    extra_text: [distilled]
    model: {dropout: 0.05}
    train: {steps: 5000, weight_decay: 0.1, repeat_train: 2}
text_systems:
  nmt:
    start: base
    extra_text: [monotonic]
    learn_policy: true
    train: {steps: 400, lr: 0.0005, risk: {share: 0.6}}
  whole:
    start: base
    regime: consecutive
    model: {bidirectional: true, dropout: 0.1}
    train: {steps: 500, lr: 0.001, validate_on: [full]}
image_systems:
  mmt-overlap:
    start: base
    extra_text: [monotonic]
    learn_policy: true
    beta: 0.3
    fusion: {name: cross-modal, geometry: true}
    train: {steps: 400, lr: 0.0005, fusion_lr: 0.006, risk: {share: 0.6}}
fine_tune:
  parents: []
  recipes: {}

evaluate:
  policies: [wait-1, wait-2, wait-3, full, wait-learnt-2, wait-learnt-5, wait-learnt-10,
    wait-learnt-20]
  beam: 5
  baseline: nmt
  also: [plain-whole, plain] # the teachers, which are constrained systems
