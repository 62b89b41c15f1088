# Which code gives which results, so that finished work stays valid from release to release.
#
# `sources` are files and folders of the package, and `without` takes some of them out again.
# While their digest is `digest`, they are known by their name and `revision`. Any other code, such
# as a user's own edit, is known by its digest, so what it touches is computed again.
# After a change, a test fails until tools/revisions.py has recorded whether results change.

# Costly results, which the work cache keeps. `released_keys` stand for revision 1 in the keys that
# release 85e7f57 made. It made different keys under early builds of Python 3.12 and 3.13.
computations:
  butd:
    sources: [features/butd, features/extractor.py, features/kernels.py, features/extractor.py]
    without: [features/butd/checkpoint.py]
    revision: 1
    digest: 'fc87859f665b0b4b0b7c7540fab8c54f'
    released_keys: [40e3e02e623f99e64c4ecab7098ed16f]
  detr:
    sources: [features/extractor.py, features/detr.py, features/extractor.py, features/kernels.py,
      features/extractor.py]
    revision: 1
    digest: 'b056cf50dcd3bd83cb08723861dbf086'
    released_keys: [828e6061b655ea9bf54f790163e1f539]
  encoder:
    sources: [features/extractor.py, features/encoders.py, features/extractor.py,
      features/kernels.py, common/hardware.py]
    revision: 1
    digest: 'e8fa15a91002fef61afef0451ad3ed49'
    released_keys: [58763ae62a6d20d1940f17f647d05316]
  noise:
    sources: [features/detectors.py]
    revision: 1
    digest: 'af3339b3168f98fe52e538686bec74cc'
    released_keys: [2d98faf22518c8b05fa6700826e64b25]
  plugin:
    sources: [features/detectors.py]
    revision: 1
    digest: 'af3339b3168f98fe52e538686bec74cc'
    released_keys: [9312d88cc75298da1243511f732cd957]
  weights:
    sources: [model, pipeline/training, pipeline/metrics, common/hardware.py]
    without: [model/text, model/folder.py, model/folder.py, pipeline/training/budget.py,
      pipeline/training/job.py, pipeline/training/training_data.py, pipeline/training/live_curves.py,
      pipeline/training/model_card.py, pipeline/training/model_card.md.jinja,
      pipeline/training/state.py, pipeline/training/settings.py]
    revision: 1
    digest: 'b9a9f7917a4610efed82c06aaff411eb'
    released_keys: [5a87f61c67fd7709e782f1c936274ec1, e1ddd0a1b53891bdfab5db0fad5c93b6]
  pace: # the seconds that a step takes, which turn train.minutes into steps
    sources: [model, pipeline/training, common/hardware.py]
    without: [model/text, model/folder.py, model/folder.py, pipeline/training/job.py,
      pipeline/training/training_data.py, pipeline/training/live_curves.py,
      pipeline/training/model_card.py, pipeline/training/model_card.md.jinja,
      pipeline/training/state.py, pipeline/training/settings.py]
    revision: 1
    digest: '704b14475a2c3af0c5fa2372087083a2'
    released_keys: [dffabd6cbd2d3d34777bb65308acc66c, 6f5ab0102ee667e3aec5cf8b22e01187]
  translations:
    sources: [model, pipeline/corpus/sentence_regions.py, pipeline/systems/network/decoder.py]
    without: [model/text, model/folder.py, model/folder.py]
    revision: 1
    digest: '112a72785f995ef3ff2d63d60402f1fe'
    released_keys: [54843ab61259bb633083784c60d82eae, dcb2030fd2cfa55179e3cfaa469d7b68]
  hub:
    sources: [pipeline/systems/hub/translator.py]
    revision: 1
    digest: '680e2539785b91814a998db507b10287'
  phrases:
    sources: [pipeline/systems, pipeline/stages/train_phrase_based.py]
    without: [pipeline/systems/nbest.py, pipeline/systems/nbest.py]
    revision: 1
    digest: '125a84a5fedfe6fef1788b2b75968278'
  mert:
    sources: [pipeline/systems/mert.py, pipeline/systems/mert.py]
    revision: 1
    digest: '9e649d89741e108b213239a8e9ca463a'
  retrieval:
    sources: [pipeline/systems/retrieval.py]
    revision: 1
    digest: '3c1376ec2e51d056a6307782a0e88f86'

# The notes under data/code, on which the stages of dvc.yaml depend. A part covers all the code that
# its stages import, but for guards, the cache and the like, which decide no result.
parts:
  demo:
    sources: [pipeline/stages/draw.py, pipeline/stages/train_demo.py, pipeline/corpus/scenes.py, pipeline/extraction/demo_detector.py,
      pipeline/plan/data.py, pipeline/corpus/entities.py, pipeline/corpus/entities.py,
      pipeline/corpus/image_files.py, pipeline/corpus/multi30k.py, features/butd/checkpoint.py,
      features/butd/checkpoint.py, features/butd/network.py, features/images.py,
      features/images.py]
    revision: 1
    digest: '64ffa89d2e56287e0ba2f73e6b7d86e1'
  text:
    sources: [pipeline/stages/text.py, model/text/reader.py, model/text/recaser.py, common/moses.py,
      common/scripts.py, common/textfiles.py, pipeline/stages/sentences.py,
      pipeline/stages/vocabulary.py, pipeline/stages/align.py, pipeline/stages/mask.py,
      pipeline/corpus, pipeline/plan/data.py, pipeline/extraction/imported.py, model/vocabulary.py,
      features/store.py, features/images.py, features/images.py, features/regions.py,
      features/store.py]
    without: [pipeline/corpus/added.py, pipeline/corpus/sentence_regions.py,
      pipeline/corpus/sentence_regions.py]
    revision: 1
    digest: '2cc55a6a7ea0abfb9d0712e73b5e5327'
  features:
    sources: [pipeline/stages/detected_features.py, pipeline/stages/gold_features.py, features,
      common/hardware.py,
      pipeline/plan/data.py, pipeline/extraction/feature_sets.py, pipeline/extraction/imported.py,
      pipeline/extraction/runner.py, pipeline/corpus/alignment.py, pipeline/corpus/image_files.py,
      pipeline/corpus/selection.py]
    without: [features/drawing.py, features/drawing.py]
    revision: 1
    digest: 'b72fc6dad6739cb9ae9786f2f8adda0a'
  training:
    sources: [pipeline/stages/plugins.py, pipeline/stages/pretrain.py, pipeline/corpus/added.py,
      pipeline/stages/train_teacher.py, pipeline/corpus/vocabularies.py, pipeline/corpus/vocabularies.py,
      pipeline/stages/train_text.py, pipeline/stages/train_image.py, pipeline/stages/fine_tune.py,
      model, pipeline/training, pipeline/plan, pipeline/metrics, common/hardware.py,
      pipeline/corpus/alignment.py, pipeline/corpus/masks.py, pipeline/corpus/sentence_regions.py,
      pipeline/corpus/selection.py, pipeline/corpus/sentence_regions.py, features/regions.py,
      features/store.py, features/regions.py, features/store.py]
    revision: 1
    digest: '5e3c60e26d555b3e39dbeefdd0ac80a1'
  augmentation:
    sources: [pipeline/stages/add_text.py, pipeline/systems, pipeline/corpus, pipeline/plan,
      model, common/moses.py, common/scripts.py, common/textfiles.py, features/kernels.py]
    revision: 1
    digest: 'a8cae90636a656c2115f899d1960db53'
  phrase-based:
    sources: [pipeline/stages/train_phrase_based.py, pipeline/systems, pipeline/metrics,
      pipeline/metrics/significance.py, pipeline/corpus/selection.py]
    revision: 1
    digest: 'b929793588c435ccb9b4a4f7ece05829'
  evaluation:
    sources: [pipeline/stages/evaluate.py, pipeline/systems, pipeline/systems/hub/translator.py,
      pipeline/systems/hub/files.py, pipeline/systems/teaching.py,
      pipeline/corpus/multi30k.py, features/kernels.py,
      pipeline/corpus/tokens.py, common/textfiles.py, model,
      pipeline/evaluation, pipeline/plan, pipeline/metrics, pipeline/corpus/alignment.py,
      pipeline/corpus/image_files.py, pipeline/corpus/masks.py, pipeline/corpus/sentence_regions.py,
      pipeline/corpus/selection.py, pipeline/corpus/sentence_regions.py, common/moses.py,
      common/scripts.py, pipeline/corpus/tokens.py, features/regions.py, features/store.py,
      features/regions.py, features/store.py]
    revision: 2
    digest: 'd6a4379da6d2bc9c6ab5baa4e2da04ec'
  report: # Its words are its result and it is cheap, so it has no revision: any edit reruns it.
    sources: [pipeline/stages/report.py, pipeline/report, pipeline/plan,
      pipeline/metrics/means.py, pipeline/metrics/metric.py,
      pipeline/metrics/latency.py, pipeline/evaluation/probes.py, pipeline/systems/decoder.py,
      pipeline/evaluation/tables.py, pipeline/corpus/selection.py, pipeline/corpus/image_files.py,
      pipeline/tools/assessment, pipeline/metrics/direct_assessment.py]
