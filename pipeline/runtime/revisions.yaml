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
    sources: [features/butd, features/extractor.py, features/kernels, features/resizing.py]
    without: [features/butd/checkpoint.py]
    revision: 1
    digest: '52856c2c40c7f277bafbf99906bba282'
    released_keys: [40e3e02e623f99e64c4ecab7098ed16f]
  detr:
    sources: [features/cells.py, features/detr.py, features/extractor.py, features/kernels/fused.py,
      features/resizing.py]
    revision: 1
    digest: 'd32b12017001121d31b70c1e61658c7d'
    released_keys: [828e6061b655ea9bf54f790163e1f539]
  encoder:
    sources: [features/cells.py, features/encoders, features/extractor.py,
      features/kernels/linear.py, common/hardware.py]
    revision: 1
    digest: '407770da69a085d8dbab1f4b78bad8b2'
    released_keys: [58763ae62a6d20d1940f17f647d05316]
  noise:
    sources: [features/noise.py]
    revision: 1
    digest: '04681a34330fca64767c946965328faa'
    released_keys: [2d98faf22518c8b05fa6700826e64b25]
  plugin:
    sources: [features/plugin.py]
    revision: 1
    digest: 'a4e83d1c70952882bef64ca262327dff'
    released_keys: [9312d88cc75298da1243511f732cd957]
  weights:
    sources: [model, pipeline/training, pipeline/metrics/quality, common/hardware.py]
    without: [model/text, model/folder.py, model/provenance.py, pipeline/training/budget.py,
      pipeline/training/job.py, pipeline/training/lengths.py, pipeline/training/live_curves.py,
      pipeline/training/model_card.py, pipeline/training/model_card.md.jinja,
      pipeline/training/resume.py, pipeline/training/settings.py]
    revision: 1
    digest: '96b11e2b717f860e9934afc7fbb4de9e'
    released_keys: [5a87f61c67fd7709e782f1c936274ec1, e1ddd0a1b53891bdfab5db0fad5c93b6]
  pace: # the seconds that a step takes, which turn train.minutes into steps
    sources: [model, pipeline/training, common/hardware.py]
    without: [model/text, model/folder.py, model/provenance.py, pipeline/training/job.py,
      pipeline/training/lengths.py, pipeline/training/live_curves.py,
      pipeline/training/model_card.py, pipeline/training/model_card.md.jinja,
      pipeline/training/resume.py, pipeline/training/settings.py]
    revision: 1
    digest: '047633047415f9f4c66eeda0e7b69f30'
    released_keys: [dffabd6cbd2d3d34777bb65308acc66c, 6f5ab0102ee667e3aec5cf8b22e01187]
  translations:
    sources: [model, pipeline/corpus/sentence_regions.py, pipeline/evaluation/model_decoder.py]
    without: [model/text, model/folder.py, model/provenance.py]
    revision: 1
    digest: '3238cb433408bd61e0a887114bf4ff6f'
    released_keys: [54843ab61259bb633083784c60d82eae, dcb2030fd2cfa55179e3cfaa469d7b68]
  hub:
    sources: [pipeline/augmentation/hub.py]
    revision: 1
    digest: '94d5335fda3697a091d63b5f5302cd9b'
  phrases:
    sources: [pipeline/reranking, pipeline/stages/train_phrase_based.py]
    without: [pipeline/reranking/moses_format.py, pipeline/reranking/oracle.py]
    revision: 1
    digest: '70d18893c88cd5ae1100f4fcf52adcb1'
  mert:
    sources: [pipeline/reranking/line_search.py, pipeline/reranking/mert.py]
    revision: 1
    digest: '9991dd87bcd8234bc73059064d974fba'
  retrieval:
    sources: [pipeline/evaluation/further/retrieval.py]
    revision: 1
    digest: 'aa828dc91a49d38837e81270f993c192'

# The notes under data/code, on which the stages of dvc.yaml depend. A part covers all the code that
# its stages import, but for guards, the cache and the like, which decide no result.
parts:
  demo:
    sources: [pipeline/stages/draw.py, pipeline/stages/train_demo.py, pipeline/demo,
      pipeline/plan/data.py, pipeline/corpus/annotation_files.py, pipeline/corpus/entities.py,
      pipeline/corpus/image_files.py, pipeline/corpus/multi30k.py, features/butd/architecture.py,
      features/butd/checkpoint.py, features/butd/network.py, features/images.py,
      features/jpeg_damage.py]
    revision: 1
    digest: 'ab13b0ecc7ede4675e0778c2a9cbb452'
  text:
    sources: [pipeline/stages/text.py, model/text/reader.py, model/text/recaser.py, common/moses.py,
      common/scripts.py, common/textfiles.py, pipeline/stages/sentences.py,
      pipeline/stages/vocabulary.py, pipeline/stages/align.py, pipeline/stages/mask.py,
      pipeline/corpus, pipeline/plan/data.py, pipeline/extraction/imported.py, model/vocabulary.py,
      features/hdf5_output.py, features/images.py, features/jpeg_damage.py, features/regions.py,
      features/store.py]
    without: [pipeline/corpus/added.py, pipeline/corpus/overlap.py,
      pipeline/corpus/sentence_regions.py]
    revision: 1
    digest: 'ccf3ab96bdbe1ead3e62b9ae303e2bab'
  features:
    sources: [pipeline/stages/detected_features.py, pipeline/stages/gold_features.py, features,
      common/hardware.py,
      pipeline/plan/data.py, pipeline/extraction/feature_sets.py, pipeline/extraction/imported.py,
      pipeline/extraction/runner.py, pipeline/corpus/alignment.py, pipeline/corpus/image_files.py,
      pipeline/corpus/selection.py]
    without: [features/attention_picture.py, features/drawing.py]
    revision: 1
    digest: 'ff9daa8bf8bd7ed34afc6008777dacf6'
  training:
    sources: [pipeline/stages/plugins.py, pipeline/stages/pretrain.py, pipeline/corpus/added.py,
      pipeline/stages/train_teacher.py, pipeline/corpus/subwords.py, pipeline/corpus/vocabularies.py,
      pipeline/stages/train_text.py, pipeline/stages/train_image.py, pipeline/stages/fine_tune.py,
      model, pipeline/training, pipeline/plan, pipeline/metrics/quality, common/hardware.py,
      pipeline/corpus/alignment.py, pipeline/corpus/masks.py, pipeline/corpus/overlap.py,
      pipeline/corpus/selection.py, pipeline/corpus/sentence_regions.py, features/boxes.py,
      features/hdf5_output.py, features/regions.py, features/store.py]
    revision: 1
    digest: '06f7ad2745c844d77085fdd55b112be0'
  augmentation:
    sources: [pipeline/stages/add_text.py, pipeline/augmentation, pipeline/corpus, pipeline/plan,
      model, common/moses.py, common/scripts.py, common/textfiles.py, features/kernels/linear.py]
    revision: 1
    digest: 'c25423f5decc146f3feaa1dd17f4fb5b'
  phrase-based:
    sources: [pipeline/stages/train_phrase_based.py, pipeline/reranking, pipeline/metrics/quality,
      pipeline/metrics/significance.py, pipeline/corpus/selection.py]
    revision: 1
    digest: 'f7f8eed96290649ba5dac4259f51a7aa'
  evaluation:
    sources: [pipeline/stages/evaluate.py, pipeline/reranking, pipeline/augmentation/hub.py,
      pipeline/augmentation/hub_files.py, pipeline/augmentation/teachers.py,
      pipeline/corpus/multi30k.py, features/kernels/linear.py,
      pipeline/corpus/moses.py, common/textfiles.py, model,
      pipeline/evaluation, pipeline/plan, pipeline/metrics, pipeline/corpus/alignment.py,
      pipeline/corpus/image_files.py, pipeline/corpus/masks.py, pipeline/corpus/overlap.py,
      pipeline/corpus/selection.py, pipeline/corpus/sentence_regions.py, common/moses.py,
      common/scripts.py, pipeline/corpus/token_signs.py, features/boxes.py, features/hdf5_output.py,
      features/regions.py, features/store.py]
    revision: 2
    digest: 'c70cec6538a13e18a14755375c1c1d0c'
  report: # Its words are its result and it is cheap, so it has no revision: any edit reruns it.
    sources: [pipeline/stages/report.py, pipeline/report, pipeline/plan,
      pipeline/metrics/means.py, pipeline/metrics/quality/metric.py,
      pipeline/metrics/latency.py, pipeline/evaluation/controls.py, pipeline/evaluation/outputs.py,
      pipeline/evaluation/tables.py, pipeline/corpus/selection.py, pipeline/corpus/image_files.py,
      pipeline/assessment, pipeline/metrics/direct_assessment]
