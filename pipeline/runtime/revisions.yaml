# Which code gives which results, so that finished work stays valid from release to release.
#
# An entry's code is its `roots`, all that they import, and the data files beside those modules.
# While the digest of that is `digest`, it is known by its name and `revision`. Any other code, such
# as a user's own edit, is known by its digest, so what it touches is computed again.
# After a change, a test fails until tools/revisions.py has recorded whether results change.

# No import is followed to a file whose name begins like one of these, since they decide no result.
# systems/__init__.py is the table of kinds, through which every stage would reach every kind.
plumbing: [__init__.py, common/atomic.py, common/console.py, common/errors.py, pipeline/runtime/,
  pipeline/stages/guard.py, pipeline/systems/__init__.py]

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
    digest: '0d89681b5effddec7dcd633103aa8141'
    released_keys: [40e3e02e623f99e64c4ecab7098ed16f]
  detr:
    roots: [features/detr.py, pipeline/extraction/runner.py]
    revision: 1
    digest: '09ba31ee7e9b1b8fea84b365dcbbc7c7'
    released_keys: [828e6061b655ea9bf54f790163e1f539]
  encoder:
    roots: [features/encoders.py, pipeline/extraction/runner.py]
    revision: 1
    digest: 'a9aa8988a9515c7ec4beb4beb8ec330d'
    released_keys: [58763ae62a6d20d1940f17f647d05316]
  noise:
    roots: [features/detectors.py, pipeline/extraction/runner.py]
    revision: 1
    digest: 'ba2b23cf2c6f870158fd6bbb18cf59c1'
    released_keys: [2d98faf22518c8b05fa6700826e64b25]
  plugin:
    roots: [features/detectors.py, pipeline/extraction/runner.py]
    revision: 1
    digest: 'ba2b23cf2c6f870158fd6bbb18cf59c1'
    released_keys: [9312d88cc75298da1243511f732cd957]
  weights:
    roots: [pipeline/training/job.py]
    revision: 1
    digest: '6c7416a50d85ee75640add550fc972c2'
    released_keys: [5a87f61c67fd7709e782f1c936274ec1, e1ddd0a1b53891bdfab5db0fad5c93b6]
  pace: # the seconds that a step takes, which turn train.minutes into steps
    roots: [pipeline/training/budget.py]
    revision: 1
    digest: 'e7a6b7338dab97f5622f9fab8fa82e1c'
    released_keys: [dffabd6cbd2d3d34777bb65308acc66c, 6f5ab0102ee667e3aec5cf8b22e01187]
  translations:
    roots: [pipeline/systems/network/decoder.py, model/translator.py]
    revision: 1
    digest: 'ac73938c40f7bba0a390c4b63459bc3b'
    released_keys: [54843ab61259bb633083784c60d82eae, dcb2030fd2cfa55179e3cfaa469d7b68]
  hub: # It tokenises as it translates.
    roots: [pipeline/systems/hub/translator.py, model/text/reader.py, common/moses.py]
    revision: 1
    digest: 'f05b5dc7fed63f139d9551d14d215146'
  phrases:
    roots: [pipeline/systems/phrase_based/decoder.py, pipeline/stages/train_phrase_based.py]
    revision: 1
    digest: 'af4f73af7538c5188fcc6ce4d80ff16c'
  mert:
    roots: [pipeline/systems/mert.py]
    revision: 1
    digest: '53ae03011adda4aa4fb5bc19ed3286ce'
  retrieval:
    roots: [pipeline/systems/retrieval.py]
    revision: 1
    digest: '750df6d840b1fd3ae1bce736d971699e'

# The version files in data/code, on which the stages of dvc.yaml depend.
parts:
  demo:
    roots: [pipeline/stages/draw.py, pipeline/stages/train_demo.py]
    revision: 1
    digest: '7b5a1d2cd9983f379a17e954663ed041'
  text:
    roots: [pipeline/stages/text.py, pipeline/stages/sentences.py, pipeline/stages/vocabulary.py,
      pipeline/stages/align.py, pipeline/stages/mask.py]
    revision: 1
    digest: 'f4a6b945e0b9de469ef820f6b5efb7f9'
  features:
    roots: [pipeline/stages/detected_features.py, pipeline/stages/gold_features.py]
    revision: 1
    digest: '9c064691e99165ddda2627bb9eed8d68'
  training:
    roots: [pipeline/stages/plugins.py, pipeline/stages/pretrain.py,
      pipeline/stages/train_teacher.py, pipeline/stages/train_text.py,
      pipeline/stages/train_image.py, pipeline/stages/fine_tune.py]
    revision: 1
    digest: '79d2f636fc0304d55fecd96bb21304df'
  augmentation:
    roots: [pipeline/stages/add_text.py]
    revision: 1
    digest: '0c9b5bb93ead5910f8d8e6f0aeb10116'
  phrase-based:
    roots: [pipeline/stages/train_phrase_based.py]
    revision: 1
    digest: '224d2f340ab8f6a5b488d2c2c367151a'
  evaluation:
    roots: [pipeline/stages/evaluate.py]
    revision: 2
    digest: 'ac9ff42682d3aa2ec1b8d5dfb034263f'
  report: # Its words are its result and it is cheap, so it has no revision: any edit reruns it.
    roots: [pipeline/stages/report.py]
