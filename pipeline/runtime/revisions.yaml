# Which code gives which results, so that finished work stays valid from release to release.
#
# An entry's code is its `roots`, all that they import, and the data files beside those modules.
# While the digest of that is `digest`, it is known by its name and `revision`. Any other code, such
# as a user's own edit, is known by its digest, so what it touches is computed again.
# After a change, a test fails until tools/revisions.py has recorded whether results change.

# No import is followed to a file whose name begins like one of these. They decide no result, but for
# the last two: the table of kinds and the keys of training. Every stage reads the plan with those,
# and would reach all systems and the model through them, so they are roots where they matter.
plumbing: [__init__.py, common/atomic.py, common/console.py, common/errors.py, common/folders.py,
  common/plugin_files.py, pipeline/runtime/, pipeline/stages/guard.py, pipeline/systems/__init__.py,
  pipeline/plan/training.py]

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
    digest: 'a75149e52097cf9c50a409c53ba9ef00'
    released_keys: [40e3e02e623f99e64c4ecab7098ed16f]
  detr:
    roots: [features/detr.py, pipeline/extraction/runner.py]
    revision: 1
    digest: '2573b60eb466baf09ce5b594d407bffa'
    released_keys: [828e6061b655ea9bf54f790163e1f539]
  encoder:
    roots: [features/encoders.py, pipeline/extraction/runner.py]
    revision: 1
    digest: '4eb7b55629b5b5f8ada56db7f57c9494'
    released_keys: [58763ae62a6d20d1940f17f647d05316]
  descriptions:
    roots: [features/descriptions.py, pipeline/extraction/runner.py]
    revision: 2
    digest: '1ebf334fa9a8ce9550580ad21000ec03'
  noise:
    roots: [features/detectors.py, pipeline/extraction/runner.py]
    revision: 1
    digest: '787ee4b4aff73216ef25ad4204234b5d'
    released_keys: [2d98faf22518c8b05fa6700826e64b25]
  plugin:
    roots: [features/detectors.py, pipeline/extraction/runner.py]
    revision: 1
    digest: '787ee4b4aff73216ef25ad4204234b5d'
    released_keys: [9312d88cc75298da1243511f732cd957]
  weights:
    roots: [pipeline/training/job.py, pipeline/plan/training.py]
    revision: 1
    digest: 'a7d5539a57a8568e9cf718b324850cc1'
    released_keys: [5a87f61c67fd7709e782f1c936274ec1, e1ddd0a1b53891bdfab5db0fad5c93b6]
  pace: # the seconds that a step takes, which turn train.minutes into steps
    roots: [pipeline/training/budget.py]
    revision: 1
    digest: '93ca59751e185b26e30faea2f0699fce'
    released_keys: [dffabd6cbd2d3d34777bb65308acc66c, 6f5ab0102ee667e3aec5cf8b22e01187]
  translations:
    roots: [pipeline/systems/network/decoder.py, model/translator.py]
    revision: 1
    digest: 'c9d2667fa0dd0620df67a0583cc0d1e1'
    released_keys: [54843ab61259bb633083784c60d82eae, dcb2030fd2cfa55179e3cfaa469d7b68]
  hub: # It tokenises as it translates.
    roots: [pipeline/systems/hub/untuned.py, model/text/reader.py, common/moses.py]
    revision: 2
    digest: '51f92a5e5c4a798b16ceb888b1ee9b5c'
  phrases:
    roots: [pipeline/systems/phrase_based/__init__.py]
    revision: 1
    digest: '814cc3f4ed15c72e47080d1d31370584'
  mert:
    roots: [pipeline/systems/mert.py]
    revision: 1
    digest: 'aea68b40dde2ea43791f985d614de335'
  retrieval:
    roots: [pipeline/systems/retrieval/decoder.py]
    revision: 1
    digest: '29cb8205dfb314d92bf98184d33f2551'

# The version files in data/code, on which the stages of dvc.yaml depend.
parts:
  demo:
    roots: [pipeline/stages/draw.py, pipeline/stages/train_demo.py]
    revision: 1
    digest: 'bb4cf0bba010ada1ba7d866b63b7303d'
  text:
    roots: [pipeline/stages/text.py, pipeline/stages/sentences.py, pipeline/stages/vocabulary.py,
      pipeline/stages/align.py, pipeline/stages/mask.py]
    revision: 1
    digest: '7c94fcbe22ccbf7b7b19de6cd57db8f3'
  features:
    roots: [pipeline/stages/detected_features.py, pipeline/stages/gold_features.py]
    revision: 1
    digest: '7e565e692402a913bcad776cba226095'
  training:
    roots: [pipeline/stages/plugins.py, pipeline/stages/train.py, pipeline/plan/training.py,
      pipeline/systems/network/__init__.py]
    revision: 1
    digest: '7e7c84fb1e43377a0033da5f01efdb97'
  augmentation:
    roots: [pipeline/stages/add_text.py]
    revision: 1
    digest: 'a597b79b5cf1188c8c3459675f1e7f9b'
  phrase-based:
    roots: [pipeline/stages/train.py, pipeline/systems/phrase_based/__init__.py]
    revision: 1
    digest: 'ffd30945bbfa9ecd7c09335e69918ade'
  evaluation:
    roots: [pipeline/stages/evaluate.py, pipeline/systems/__init__.py, pipeline/plan/training.py]
    revision: 6
    digest: '75227f652021edb75a00eb3938ef94a8'
  report: # Its words are its result and it is cheap, so it has no revision: any edit reruns it.
    roots: [pipeline/stages/report.py]
