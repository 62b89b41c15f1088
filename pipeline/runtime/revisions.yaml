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
    digest: 'f59da16443bf769db1e99d7fd5a8e1ed'
    released_keys: [40e3e02e623f99e64c4ecab7098ed16f]
  detr:
    roots: [features/detr.py, pipeline/extraction/runner.py]
    revision: 1
    digest: '43f96d9c540857b123d33a0e47bdd0ae'
    released_keys: [828e6061b655ea9bf54f790163e1f539]
  encoder:
    roots: [features/encoders.py, pipeline/extraction/runner.py]
    revision: 1
    digest: '13133fd95475af2071eb5776e55a770e'
    released_keys: [58763ae62a6d20d1940f17f647d05316]
  noise:
    roots: [features/detectors.py, pipeline/extraction/runner.py]
    revision: 1
    digest: 'bce2d055325ef1a5d1f0297c054cfdbe'
    released_keys: [2d98faf22518c8b05fa6700826e64b25]
  plugin:
    roots: [features/detectors.py, pipeline/extraction/runner.py]
    revision: 1
    digest: 'bce2d055325ef1a5d1f0297c054cfdbe'
    released_keys: [9312d88cc75298da1243511f732cd957]
  weights:
    roots: [pipeline/training/job.py, pipeline/plan/training.py]
    revision: 1
    digest: '2099a10bf66358d3bbb3a2f37b370c87'
    released_keys: [5a87f61c67fd7709e782f1c936274ec1, e1ddd0a1b53891bdfab5db0fad5c93b6]
  pace: # the seconds that a step takes, which turn train.minutes into steps
    roots: [pipeline/training/budget.py]
    revision: 1
    digest: 'ff7d98e751022f643a714d737f64f074'
    released_keys: [dffabd6cbd2d3d34777bb65308acc66c, 6f5ab0102ee667e3aec5cf8b22e01187]
  translations:
    roots: [pipeline/systems/network/decoder.py, model/translator.py]
    revision: 1
    digest: '6b9832188af5d6071c43b2c7ee247746'
    released_keys: [54843ab61259bb633083784c60d82eae, dcb2030fd2cfa55179e3cfaa469d7b68]
  hub: # It tokenises as it translates.
    roots: [pipeline/systems/hub/untuned.py, model/text/reader.py, common/moses.py]
    revision: 2
    digest: '4b4f5331f1691cd0c5d759c445addb88'
  phrases:
    roots: [pipeline/systems/phrase_based/__init__.py]
    revision: 1
    digest: '432a1ef9e5978357bdcde27499a0782a'
  mert:
    roots: [pipeline/systems/mert.py]
    revision: 1
    digest: 'aea68b40dde2ea43791f985d614de335'
  retrieval:
    roots: [pipeline/systems/retrieval/decoder.py]
    revision: 1
    digest: '274275b68b6d9f2a9b577ba43db75f1e'

# The version files in data/code, on which the stages of dvc.yaml depend.
parts:
  demo:
    roots: [pipeline/stages/draw.py, pipeline/stages/train_demo.py]
    revision: 1
    digest: '6f8dda8b30ac35a5376d3cbb511a39ec'
  text:
    roots: [pipeline/stages/text.py, pipeline/stages/sentences.py, pipeline/stages/vocabulary.py,
      pipeline/stages/align.py, pipeline/stages/mask.py]
    revision: 1
    digest: 'd8e7a8a780626de1775e17c1231775d7'
  features:
    roots: [pipeline/stages/detected_features.py, pipeline/stages/gold_features.py]
    revision: 1
    digest: '9b5ee1839d62d58462fa6c17ba51d01f'
  training:
    roots: [pipeline/stages/plugins.py, pipeline/stages/train.py, pipeline/plan/training.py,
      pipeline/systems/network/__init__.py]
    revision: 1
    digest: 'ade7a09a21089a64a4c85c2fd7cb1add'
  augmentation:
    roots: [pipeline/stages/add_text.py]
    revision: 1
    digest: 'debfae19afbf7e121c154bec46157cb1'
  phrase-based:
    roots: [pipeline/stages/train.py, pipeline/systems/phrase_based/__init__.py]
    revision: 1
    digest: 'ba1d6dd23ba49a972d7f391d4e53e4a4'
  evaluation:
    roots: [pipeline/stages/evaluate.py, pipeline/systems/__init__.py, pipeline/plan/training.py]
    revision: 6
    digest: '89a3e276c8ed93d63f7aee6f4e9613fb'
  report: # Its words are its result and it is cheap, so it has no revision: any edit reruns it.
    roots: [pipeline/stages/report.py]
