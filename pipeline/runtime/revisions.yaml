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
    digest: '57f36586ca2b8533c2f8b7ec033360c9'
    released_keys: [40e3e02e623f99e64c4ecab7098ed16f]
  detr:
    roots: [features/detr.py, pipeline/extraction/runner.py]
    revision: 1
    digest: '2bb576a494f1bdeda3e910dcb79e1755'
    released_keys: [828e6061b655ea9bf54f790163e1f539]
  encoder:
    roots: [features/encoders.py, pipeline/extraction/runner.py]
    revision: 1
    digest: '267df6fecf8790d97370084b60ff2d3e'
    released_keys: [58763ae62a6d20d1940f17f647d05316]
  noise:
    roots: [features/detectors.py, pipeline/extraction/runner.py]
    revision: 1
    digest: 'c5d0ea18f8829b0ee3e746dbd34398f3'
    released_keys: [2d98faf22518c8b05fa6700826e64b25]
  plugin:
    roots: [features/detectors.py, pipeline/extraction/runner.py]
    revision: 1
    digest: 'c5d0ea18f8829b0ee3e746dbd34398f3'
    released_keys: [9312d88cc75298da1243511f732cd957]
  weights:
    roots: [pipeline/training/job.py]
    revision: 1
    digest: '4ddec6ac087938e14e7bb157e2e1fe7e'
    released_keys: [5a87f61c67fd7709e782f1c936274ec1, e1ddd0a1b53891bdfab5db0fad5c93b6]
  pace: # the seconds that a step takes, which turn train.minutes into steps
    roots: [pipeline/training/budget.py]
    revision: 1
    digest: '7256852cadc9cab000ac53fccb776e15'
    released_keys: [dffabd6cbd2d3d34777bb65308acc66c, 6f5ab0102ee667e3aec5cf8b22e01187]
  translations:
    roots: [pipeline/systems/network/decoder.py, model/translator.py]
    revision: 1
    digest: '86e2efe8074f5821fd707822384c40c5'
    released_keys: [54843ab61259bb633083784c60d82eae, dcb2030fd2cfa55179e3cfaa469d7b68]
  hub: # It tokenises as it translates.
    roots: [pipeline/systems/hub/translator.py, model/text/reader.py, common/moses.py]
    revision: 1
    digest: '37dd34bf6b70926f195dd674736fd4b9'
  phrases:
    roots: [pipeline/systems/phrase_based/decoder.py, pipeline/stages/train_phrase_based.py]
    revision: 1
    digest: '552c566eea0ebe4e1190979c58ca28a0'
  mert:
    roots: [pipeline/systems/mert.py]
    revision: 1
    digest: 'aa8223ab1336dfabf77eeeb9164cd584'
  retrieval:
    roots: [pipeline/systems/retrieval.py]
    revision: 1
    digest: '03c7549da3528f9effd6afeaef61a1b8'

# The version files in data/code, on which the stages of dvc.yaml depend.
parts:
  demo:
    roots: [pipeline/stages/draw.py, pipeline/stages/train_demo.py]
    revision: 1
    digest: '3d2fb4e50f9ba0d25bfeb5e98a471fd5'
  text:
    roots: [pipeline/stages/text.py, pipeline/stages/sentences.py, pipeline/stages/vocabulary.py,
      pipeline/stages/align.py, pipeline/stages/mask.py]
    revision: 1
    digest: 'f1f147cab23c390a8c4e7a3f06eeedde'
  features:
    roots: [pipeline/stages/detected_features.py, pipeline/stages/gold_features.py]
    revision: 1
    digest: 'e57985e25fa8e010b52d16a9b24d881b'
  training:
    roots: [pipeline/stages/plugins.py, pipeline/stages/pretrain.py,
      pipeline/stages/train_teacher.py, pipeline/stages/train_text.py,
      pipeline/stages/train_image.py, pipeline/stages/fine_tune.py]
    revision: 1
    digest: 'a81f1cb586947e88e154295a38dbd4fb'
  augmentation:
    roots: [pipeline/stages/add_text.py]
    revision: 1
    digest: '61c2aa2bf93170d6c17d1beae90459a8'
  phrase-based:
    roots: [pipeline/stages/train_phrase_based.py]
    revision: 1
    digest: 'a6c43df2430056443abef09a1f8497b7'
  evaluation:
    roots: [pipeline/stages/evaluate.py]
    revision: 2
    digest: '2820403ae2c3959058b9c539f6d68c4f'
  report: # Its words are its result and it is cheap, so it has no revision: any edit reruns it.
    roots: [pipeline/stages/report.py]
