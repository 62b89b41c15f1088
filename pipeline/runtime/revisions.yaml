# Which code gives which results, so that finished work stays valid from release to release.
#
# An entry's code is its `roots`, all that they import, and the data files beside those modules.
# While the digest of that is `digest`, it is known by its name and `revision`. Any other code, such
# as a user's own edit, is known by its digest, so what it touches is computed again.
# After a change, a test fails until tools/revisions.py has recorded whether results change.

# No import is followed to a file whose name begins like one of these. They decide no result, but for
# the last two: the table of kinds and the keys of training. Every stage reads the plan with those,
# and would reach all systems and the model through them, so they are roots where they matter.
plumbing: [__init__.py, common/atomic.py, common/console.py, common/errors.py, pipeline/runtime/,
  pipeline/stages/guard.py, pipeline/systems/__init__.py, pipeline/plan/training.py]

# A computation leaves these out as well. They make its inputs, which its key holds, or they present
# its result. After an edit to one, the stage runs again and finds its costly work in the cache.
around_computations: [pipeline/plan/, common/textfiles.py, common/moses.py, common/scripts.py,
  model/text/, pipeline/training/live_curves.py, pipeline/training/model_card]

# Costly results, which the work cache keeps. `released_keys` stand for revision 1 in the keys that
# 0.1.0 made. It made different keys under early builds of Python 3.12 and 3.13.
computations:
  butd:
    roots: [features/butd/extractor.py, pipeline/extraction/runner.py]
    revision: 1
    digest: 'a4aa51b20183153bc42dcf44265143ad'
    released_keys: [40e3e02e623f99e64c4ecab7098ed16f]
  detr:
    roots: [features/detr.py, pipeline/extraction/runner.py]
    revision: 1
    digest: '6c95113e8ed0fcf7564949394090bff0'
    released_keys: [828e6061b655ea9bf54f790163e1f539]
  encoder:
    roots: [features/encoders.py, pipeline/extraction/runner.py]
    revision: 1
    digest: '70c2c7f154d9d6cd6a5601f9274c4941'
    released_keys: [58763ae62a6d20d1940f17f647d05316]
  noise:
    roots: [features/detectors.py, pipeline/extraction/runner.py]
    revision: 1
    digest: 'ca682ca301a1ae93fe73681e56dae88d'
    released_keys: [2d98faf22518c8b05fa6700826e64b25]
  plugin:
    roots: [features/detectors.py, pipeline/extraction/runner.py]
    revision: 1
    digest: 'ca682ca301a1ae93fe73681e56dae88d'
    released_keys: [9312d88cc75298da1243511f732cd957]
  weights:
    roots: [pipeline/training/job.py, pipeline/plan/training.py]
    revision: 1
    digest: '5080d8961e40769e4d15de0546abdc98'
    released_keys: [5a87f61c67fd7709e782f1c936274ec1, e1ddd0a1b53891bdfab5db0fad5c93b6]
  pace: # the seconds that a step takes, which turn train.minutes into steps
    roots: [pipeline/training/budget.py]
    revision: 1
    digest: 'd40d1e0c33ba0316f0a0f195b4591c63'
    released_keys: [dffabd6cbd2d3d34777bb65308acc66c, 6f5ab0102ee667e3aec5cf8b22e01187]
  translations:
    roots: [pipeline/systems/network/decoder.py, model/translator.py]
    revision: 1
    digest: '651d1582a08fe053d35995d3b7c677b2'
    released_keys: [54843ab61259bb633083784c60d82eae, dcb2030fd2cfa55179e3cfaa469d7b68]
  hub: # It tokenises as it translates.
    roots: [pipeline/systems/hub/translator.py, model/text/reader.py, common/moses.py]
    revision: 2
    digest: 'bc83cc02c4ed386a08c1c4f7b5f08676'
  phrases:
    roots: [pipeline/systems/phrase_based/__init__.py]
    revision: 1
    digest: '280d16820a6e79df7256901311f25404'
  mert:
    roots: [pipeline/systems/mert.py]
    revision: 1
    digest: '287fcff9021de4dbf3a829aafbb311fe'
  retrieval:
    roots: [pipeline/systems/retrieval/decoder.py]
    revision: 1
    digest: '92670bfd4a55d85786fa587c3de8c051'

# The version files in data/code, on which the stages of dvc.yaml depend.
parts:
  demo:
    roots: [pipeline/stages/draw.py, pipeline/stages/train_demo.py]
    revision: 1
    digest: 'f6b2a6ecbadc42a0ada1351c708ab4a8'
  text:
    roots: [pipeline/stages/text.py, pipeline/stages/sentences.py, pipeline/stages/vocabulary.py,
      pipeline/stages/align.py, pipeline/stages/mask.py]
    revision: 1
    digest: 'f52c20de5edc757b0b715dc15a907e50'
  features:
    roots: [pipeline/stages/detected_features.py, pipeline/stages/gold_features.py]
    revision: 1
    digest: 'fecb9e8d64df9f2d6f94464978188e05'
  training:
    roots: [pipeline/stages/plugins.py, pipeline/stages/train.py, pipeline/plan/training.py,
      pipeline/systems/network/__init__.py]
    revision: 1
    digest: '175016750ef8f99271c0d0f07f08e3fa'
  augmentation:
    roots: [pipeline/stages/add_text.py]
    revision: 2
    digest: '4b4bee3e75b0ec3aba805580856fb7d6'
  phrase-based:
    roots: [pipeline/stages/train.py, pipeline/systems/phrase_based/__init__.py]
    revision: 1
    digest: 'af22c90e72af1bbff78c8f6d9545fbe4'
  evaluation:
    roots: [pipeline/stages/evaluate.py, pipeline/systems/__init__.py, pipeline/plan/training.py]
    revision: 4
    digest: '6d13d3012c403be22ed38d37457b7a44'
  report: # Its words are its result and it is cheap, so it has no revision: any edit reruns it.
    roots: [pipeline/stages/report.py]
