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
    digest: 92fa4d0d6dbca8a1b48a6dd37983a7da
    released_keys: [40e3e02e623f99e64c4ecab7098ed16f]
  detr:
    sources: [features/cells.py, features/detr.py, features/extractor.py, features/kernels/fused.py, 
        features/resizing.py]
    revision: 1
    digest: dcc34de595aed472a59af57d5e7d489a
    released_keys: [828e6061b655ea9bf54f790163e1f539]
  encoder:
    sources: [features/cells.py, features/encoders, features/extractor.py, 
        features/kernels/linear.py]
    revision: 1
    digest: 4d0d5568081081ea11c48d77a90876d5
    released_keys: [58763ae62a6d20d1940f17f647d05316]
  noise:
    sources: [features/noise.py]
    revision: 1
    digest: c068293a5ec7ec777bfb1b16b1344e5a
    released_keys: [2d98faf22518c8b05fa6700826e64b25]
  plugin:
    sources: [features/own.py]
    revision: 1
    digest: 41a0bc15a0409939fc25854909683e2e
    released_keys: [9312d88cc75298da1243511f732cd957]
  weights:
    sources: [model, pipeline/training, pipeline/evaluation/quality]
    without: [model/folder.py, model/provenance.py, pipeline/training/budget.py, 
        pipeline/training/earlier.py, pipeline/training/params.py]
    revision: 1
    digest: 7ec5e4cc43bf90a7d17e1eb838e0ba8c
    released_keys: [5a87f61c67fd7709e782f1c936274ec1, e1ddd0a1b53891bdfab5db0fad5c93b6]
  pace: # the seconds that a step takes, which turn train.minutes into steps
    sources: [model, pipeline/training]
    without: [model/folder.py, model/provenance.py, pipeline/training/earlier.py, 
        pipeline/training/job.py, pipeline/training/params.py]
    revision: 1
    digest: 7f89210b7915f561251cf7298c4eef9e
    released_keys: [dffabd6cbd2d3d34777bb65308acc66c, 6f5ab0102ee667e3aec5cf8b22e01187]
  translations:
    sources: [model, pipeline/corpus/sentence_regions.py, pipeline/evaluation/translating.py]
    without: [model/folder.py, model/provenance.py]
    revision: 1
    digest: 58dde81f9c6c0574533919d57b2baebc
    released_keys: [54843ab61259bb633083784c60d82eae, dcb2030fd2cfa55179e3cfaa469d7b68]

parts: {}
