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
    digest: '6e7c0784076d9ecea73b0ab66271abe5'
    released_keys: [40e3e02e623f99e64c4ecab7098ed16f]
  detr:
    roots: [features/detr.py, pipeline/extraction/runner.py]
    revision: 1
    digest: '1de54ac4f6b90a0034fc312d88c245aa'
    released_keys: [828e6061b655ea9bf54f790163e1f539]
  encoder:
    roots: [features/encoders.py, pipeline/extraction/runner.py]
    revision: 1
    digest: 'a689790057782f51111bc7365e8e7843'
    released_keys: [58763ae62a6d20d1940f17f647d05316]
  noise:
    roots: [features/detectors.py, pipeline/extraction/runner.py]
    revision: 1
    digest: 'f39d48cb0b5ae28a482b980f209381de'
    released_keys: [2d98faf22518c8b05fa6700826e64b25]
  plugin:
    roots: [features/detectors.py, pipeline/extraction/runner.py]
    revision: 1
    digest: 'f39d48cb0b5ae28a482b980f209381de'
    released_keys: [9312d88cc75298da1243511f732cd957]
  weights:
    roots: [pipeline/training/job.py, pipeline/plan/training.py]
    revision: 1
    digest: '8b6e27acc7010750ad7e5d79e6e607b2'
    released_keys: [5a87f61c67fd7709e782f1c936274ec1, e1ddd0a1b53891bdfab5db0fad5c93b6]
  pace: # the seconds that a step takes, which turn train.minutes into steps
    roots: [pipeline/training/budget.py]
    revision: 1
    digest: 'd894a5aa92d749a35d398f1e5980da93'
    released_keys: [dffabd6cbd2d3d34777bb65308acc66c, 6f5ab0102ee667e3aec5cf8b22e01187]
  translations:
    roots: [pipeline/systems/network/decoder.py, model/translator.py]
    revision: 1
    digest: 'a51f9880fef2c6e560799718dec1633a'
    released_keys: [54843ab61259bb633083784c60d82eae, dcb2030fd2cfa55179e3cfaa469d7b68]
  hub: # It tokenises as it translates.
    roots: [pipeline/systems/hub/translator.py, model/text/reader.py, common/moses.py]
    revision: 2
    digest: '769bdd8f9a1c30a6e8f0585dd227c7b7'
  phrases:
    roots: [pipeline/systems/phrase_based/__init__.py]
    revision: 1
    digest: 'b90c618af3f3eb9faf4b889397856e07'
  mert:
    roots: [pipeline/systems/mert.py]
    revision: 1
    digest: '653a37bd5237f4ab7d166c9646a45db2'
  retrieval:
    roots: [pipeline/systems/retrieval/decoder.py]
    revision: 1
    digest: 'a4ecd0c534589b0fa3dc2506784f0360'

# The version files in data/code, on which the stages of dvc.yaml depend.
parts:
  demo:
    roots: [pipeline/stages/draw.py, pipeline/stages/train_demo.py]
    revision: 1
    digest: 'ed85b9633d546bbe05c0e834e3cb4e53'
  text:
    roots: [pipeline/stages/text.py, pipeline/stages/sentences.py, pipeline/stages/vocabulary.py,
      pipeline/stages/align.py, pipeline/stages/mask.py]
    revision: 1
    digest: 'b91591f2bb552423ded4e6d10147958e'
  features:
    roots: [pipeline/stages/detected_features.py, pipeline/stages/gold_features.py]
    revision: 1
    digest: 'a37d7f573d32d83e391b1069157e54c3'
  training:
    roots: [pipeline/stages/plugins.py, pipeline/stages/train.py, pipeline/plan/training.py,
      pipeline/systems/network/__init__.py]
    revision: 1
    digest: '8397801767a37e06f48044148301a42b'
  augmentation:
    roots: [pipeline/stages/add_text.py]
    revision: 2
    digest: 'ab0ff42acc2dca3eb0c6582164546a1e'
  phrase-based:
    roots: [pipeline/stages/train.py, pipeline/systems/phrase_based/__init__.py]
    revision: 1
    digest: '8acadccaffcd816b7f034041dd98c5dd'
  evaluation:
    roots: [pipeline/stages/evaluate.py, pipeline/systems/__init__.py, pipeline/plan/training.py]
    revision: 3
    digest: '334bc44e776c0b4fadbfd8b1b945411a'
  report: # Its words are its result and it is cheap, so it has no revision: any edit reruns it.
    roots: [pipeline/stages/report.py]
