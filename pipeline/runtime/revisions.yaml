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
    digest: '9c6f999ed2cbb959b908ad417a9588c1'
    released_keys: [40e3e02e623f99e64c4ecab7098ed16f]
  detr:
    roots: [features/detr.py, pipeline/extraction/runner.py]
    revision: 1
    digest: '8433a7dd653bf51bc97e2c85c20e74c0'
    released_keys: [828e6061b655ea9bf54f790163e1f539]
  encoder:
    roots: [features/encoders.py, pipeline/extraction/runner.py]
    revision: 1
    digest: '4711dd43e5fd060f1ff1c9b9daa2d66b'
    released_keys: [58763ae62a6d20d1940f17f647d05316]
  noise:
    roots: [features/detectors.py, pipeline/extraction/runner.py]
    revision: 1
    digest: '0f308a6420670e6632ba4460b712c4e5'
    released_keys: [2d98faf22518c8b05fa6700826e64b25]
  plugin:
    roots: [features/detectors.py, pipeline/extraction/runner.py]
    revision: 1
    digest: '0f308a6420670e6632ba4460b712c4e5'
    released_keys: [9312d88cc75298da1243511f732cd957]
  weights:
    roots: [pipeline/training/job.py, pipeline/plan/training.py]
    revision: 1
    digest: 'c6165dd7f1f1e950f158c30a2435daf8'
    released_keys: [5a87f61c67fd7709e782f1c936274ec1, e1ddd0a1b53891bdfab5db0fad5c93b6]
  pace: # the seconds that a step takes, which turn train.minutes into steps
    roots: [pipeline/training/budget.py]
    revision: 1
    digest: 'd40d1e0c33ba0316f0a0f195b4591c63'
    released_keys: [dffabd6cbd2d3d34777bb65308acc66c, 6f5ab0102ee667e3aec5cf8b22e01187]
  translations:
    roots: [pipeline/systems/network/decoder.py, model/translator.py]
    revision: 1
    digest: '522087f98d4c68212b6989db43f5800e'
    released_keys: [54843ab61259bb633083784c60d82eae, dcb2030fd2cfa55179e3cfaa469d7b68]
  hub: # It tokenises as it translates.
    roots: [pipeline/systems/hub/translator.py, model/text/reader.py, common/moses.py]
    revision: 2
    digest: 'a8c6a4d52bd98516a9316314ef28da17'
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
    digest: '422b71547f3992807c311c502d042f91'

# The version files in data/code, on which the stages of dvc.yaml depend.
parts:
  demo:
    roots: [pipeline/stages/draw.py, pipeline/stages/train_demo.py]
    revision: 1
    digest: '5c9fb305fa100fbefd28b3960beac917'
  text:
    roots: [pipeline/stages/text.py, pipeline/stages/sentences.py, pipeline/stages/vocabulary.py,
      pipeline/stages/align.py, pipeline/stages/mask.py]
    revision: 1
    digest: '0bfe64c2be2828f03c9d5e81a5a6a6eb'
  features:
    roots: [pipeline/stages/detected_features.py, pipeline/stages/gold_features.py]
    revision: 1
    digest: '8539b556f40111c9523896ed3ef77b0d'
  training:
    roots: [pipeline/stages/plugins.py, pipeline/stages/train.py, pipeline/plan/training.py,
      pipeline/systems/network/__init__.py]
    revision: 1
    digest: '70925264e040a2ae14ceea1a9246cfa9'
  augmentation:
    roots: [pipeline/stages/add_text.py]
    revision: 1
    digest: 'a12b3e832e112fd1f4b1a74eb4f14e6e'
  phrase-based:
    roots: [pipeline/stages/train.py, pipeline/systems/phrase_based/__init__.py]
    revision: 1
    digest: '15616071b9ab37c0c0d272b21b465151'
  evaluation:
    roots: [pipeline/stages/evaluate.py, pipeline/systems/__init__.py, pipeline/plan/training.py]
    revision: 4
    digest: '29c82be501f56a3dbf0f16aba8ad98b8'
  report: # Its words are its result and it is cheap, so it has no revision: any edit reruns it.
    roots: [pipeline/stages/report.py]
