# One pipeline for every preset; params.yaml says what it runs on.
#
#   [draw] ─┬─ text ─────┬─ vocabulary ──────────────────┬─ train_text ──────────────┬─ evaluate
#           │            └─ align ────── gold_features ──┤                           │      │
#           ├─ sentences ─ detected_features ────────────┴─ train_image ─ fine_tune ─┘   report
#           └─ [train_demo]
#
# Training may also start from a model of [pretrain], and hide the words that [mask] finds.
#
# A stage with a `matrix` runs once for each combination, so an empty list switches it off.
# Each stage's deps are its data, then the code that it imports (tools/stage_code.py lists that).
# `exec` leaves no shell between DVC and a stage, so the stage notices when DVC is killed.
# `dvc repro --pull` fails on an absent folder of outputs, so one output in it is listed before it.

stages:
  draw:
    desc: Draw the demo's scenes, in the formats of Multi30k and Flickr30k Entities.
    matrix:
      what: ${demo.draw}
    cmd: exec python -m simmt.pipeline.stages.draw
    params: [demo.scenes]
    deps:
      - src/simmt/__init__.py
      - src/simmt/common/atomic.py
      - src/simmt/common/errors.py
      - src/simmt/common/plugins.py
      - src/simmt/common/signals.py
      - src/simmt/pipeline/common/console.py
      - src/simmt/pipeline/common/declaration.py
      - src/simmt/pipeline/common/loaded_code.py
      - src/simmt/pipeline/common/machine.py
      - src/simmt/pipeline/common/params.py
      - src/simmt/pipeline/common/paths.py
      - src/simmt/pipeline/common/recorded.py
      - src/simmt/pipeline/common/role.py
      - src/simmt/pipeline/common/stage.py
      - src/simmt/pipeline/common/textfiles.py
      - src/simmt/pipeline/common/watch.py
      - src/simmt/pipeline/demo/captions.py
      - src/simmt/pipeline/demo/dataset.py
      - src/simmt/pipeline/demo/params.py
      - src/simmt/pipeline/demo/scenes.py
      - src/simmt/pipeline/stages/draw.py
    outs: [data/demo]

  train_demo:
    desc: Train a small BUTD detector on the scenes.
    matrix:
      what: ${demo.train}
    cmd: exec python -m simmt.pipeline.stages.train_demo
    params: [demo.detector]
    deps:
      - data/demo
      - src/simmt/__init__.py
      - src/simmt/common/atomic.py
      - src/simmt/common/errors.py
      - src/simmt/common/plugins.py
      - src/simmt/common/signals.py
      - src/simmt/features/__init__.py
      - src/simmt/features/butd/architecture.py
      - src/simmt/features/butd/checkpoint.py
      - src/simmt/features/butd/network.py
      - src/simmt/features/hdf5_output.py
      - src/simmt/features/hub.py
      - src/simmt/features/images.py
      - src/simmt/features/regions.py
      - src/simmt/features/store.py
      - src/simmt/pipeline/common/console.py
      - src/simmt/pipeline/common/declaration.py
      - src/simmt/pipeline/common/loaded_code.py
      - src/simmt/pipeline/common/machine.py
      - src/simmt/pipeline/common/params.py
      - src/simmt/pipeline/common/paths.py
      - src/simmt/pipeline/common/recorded.py
      - src/simmt/pipeline/common/role.py
      - src/simmt/pipeline/common/stage.py
      - src/simmt/pipeline/common/textfiles.py
      - src/simmt/pipeline/common/watch.py
      - src/simmt/pipeline/corpus/annotation_files.py
      - src/simmt/pipeline/corpus/entities.py
      - src/simmt/pipeline/corpus/image_files.py
      - src/simmt/pipeline/corpus/multi30k.py
      - src/simmt/pipeline/demo
      - src/simmt/pipeline/stages/train_demo.py
    outs: [data/weights/demo.safetensors]

  text:
    desc: Lower-case, normalise and tokenise as Moses does.
    cmd: exec python -m simmt.pipeline.stages.text
    params: [corpus, langs]
    deps:
      - ${inputs.multi30k}
      - src/simmt/__init__.py
      - src/simmt/common/atomic.py
      - src/simmt/common/errors.py
      - src/simmt/common/plugins.py
      - src/simmt/common/signals.py
      - src/simmt/pipeline/common/console.py
      - src/simmt/pipeline/common/declaration.py
      - src/simmt/pipeline/common/loaded_code.py
      - src/simmt/pipeline/common/machine.py
      - src/simmt/pipeline/common/params.py
      - src/simmt/pipeline/common/paths.py
      - src/simmt/pipeline/common/recorded.py
      - src/simmt/pipeline/common/role.py
      - src/simmt/pipeline/common/stage.py
      - src/simmt/pipeline/common/textfiles.py
      - src/simmt/pipeline/common/watch.py
      - src/simmt/pipeline/corpus/image_files.py
      - src/simmt/pipeline/corpus/moses.py
      - src/simmt/pipeline/corpus/multi30k.py
      - src/simmt/pipeline/corpus/params.py
      - src/simmt/pipeline/corpus/scripts.py
      - src/simmt/pipeline/corpus/token_signs.py
      - src/simmt/pipeline/stages/text.py
    outs: [data/derived/text]

  sentences:
    desc: Pair sentences with images, and apply images.missing.
    cmd: exec python -m simmt.pipeline.stages.sentences
    params: [corpus, images]
    deps:
      - ${inputs.multi30k}
      - ${inputs.images}
      - data/imported
      - src/simmt/__init__.py
      - src/simmt/common/atomic.py
      - src/simmt/common/errors.py
      - src/simmt/common/plugins.py
      - src/simmt/common/signals.py
      - src/simmt/features/__init__.py
      - src/simmt/features/hdf5_output.py
      - src/simmt/features/images.py
      - src/simmt/features/regions.py
      - src/simmt/features/store.py
      - src/simmt/pipeline/common/console.py
      - src/simmt/pipeline/common/declaration.py
      - src/simmt/pipeline/common/loaded_code.py
      - src/simmt/pipeline/common/machine.py
      - src/simmt/pipeline/common/params.py
      - src/simmt/pipeline/common/paths.py
      - src/simmt/pipeline/common/recorded.py
      - src/simmt/pipeline/common/role.py
      - src/simmt/pipeline/common/stage.py
      - src/simmt/pipeline/common/textfiles.py
      - src/simmt/pipeline/common/watch.py
      - src/simmt/pipeline/corpus/image_files.py
      - src/simmt/pipeline/corpus/multi30k.py
      - src/simmt/pipeline/corpus/params.py
      - src/simmt/pipeline/corpus/selection.py
      - src/simmt/pipeline/extraction/imported.py
      - src/simmt/pipeline/stages/sentences.py
    outs: [data/derived/sentences, data/derived/pictures]

  vocabulary:
    desc: List each language's training words.
    cmd: exec python -m simmt.pipeline.stages.vocabulary
    params: [corpus.source, langs, vocabulary]
    deps:
      - data/derived/text
      - data/derived/sentences/train.json
      - src/simmt/__init__.py
      - src/simmt/common
      - src/simmt/model/__init__.py
      - src/simmt/model/beam.py
      - src/simmt/model/config.py
      - src/simmt/model/decoding.py
      - src/simmt/model/ensemble.py
      - src/simmt/model/folder.py
      - src/simmt/model/fusions
      - src/simmt/model/inputs.py
      - src/simmt/model/kernels
      - src/simmt/model/layers.py
      - src/simmt/model/layout.py
      - src/simmt/model/network.py
      - src/simmt/model/policies.py
      - src/simmt/model/provenance.py
      - src/simmt/model/step.py
      - src/simmt/model/stream.py
      - src/simmt/model/translator.py
      - src/simmt/model/vocabulary.py
      - src/simmt/pipeline/common/console.py
      - src/simmt/pipeline/common/declaration.py
      - src/simmt/pipeline/common/loaded_code.py
      - src/simmt/pipeline/common/machine.py
      - src/simmt/pipeline/common/params.py
      - src/simmt/pipeline/common/paths.py
      - src/simmt/pipeline/common/recorded.py
      - src/simmt/pipeline/common/role.py
      - src/simmt/pipeline/common/stage.py
      - src/simmt/pipeline/common/textfiles.py
      - src/simmt/pipeline/common/watch.py
      - src/simmt/pipeline/corpus/params.py
      - src/simmt/pipeline/corpus/selection.py
      - src/simmt/pipeline/corpus/subwords.py
      - src/simmt/pipeline/stages/vocabulary.py
    outs: [data/derived/vocabularies]

  align:
    desc: Link source tokens to the boxes of Flickr30k Entities.
    matrix:
      to: ${align}
    cmd: exec python -m simmt.pipeline.stages.align
    params: [corpus]
    deps:
      - ${inputs.multi30k}
      - ${inputs.entities}
      - data/derived/text/${corpus.source}
      - src/simmt/__init__.py
      - src/simmt/common/atomic.py
      - src/simmt/common/errors.py
      - src/simmt/common/plugins.py
      - src/simmt/common/signals.py
      - src/simmt/pipeline/common/console.py
      - src/simmt/pipeline/common/declaration.py
      - src/simmt/pipeline/common/loaded_code.py
      - src/simmt/pipeline/common/machine.py
      - src/simmt/pipeline/common/params.py
      - src/simmt/pipeline/common/paths.py
      - src/simmt/pipeline/common/recorded.py
      - src/simmt/pipeline/common/role.py
      - src/simmt/pipeline/common/stage.py
      - src/simmt/pipeline/common/textfiles.py
      - src/simmt/pipeline/common/watch.py
      - src/simmt/pipeline/corpus/aligner.py
      - src/simmt/pipeline/corpus/alignment.py
      - src/simmt/pipeline/corpus/annotation_files.py
      - src/simmt/pipeline/corpus/entities.py
      - src/simmt/pipeline/corpus/image_files.py
      - src/simmt/pipeline/corpus/multi30k.py
      - src/simmt/pipeline/corpus/params.py
      - src/simmt/pipeline/stages/align.py
    outs: [data/derived/alignments, results/coverage.json]
    metrics: [results/coverage]

  plugins:
    desc: Note which of your own code each system, feature set and policy uses.
    cmd: exec python -m simmt.pipeline.stages.plugins
    params: [features, fusion, train, pretrained, text_systems, image_systems, fine_tune, evaluate]
    deps:
      - plugins
      - src/simmt/__init__.py
      - src/simmt/common/atomic.py
      - src/simmt/common/errors.py
      - src/simmt/common/plugins.py
      - src/simmt/common/signals.py
      - src/simmt/pipeline/common
      - src/simmt/pipeline/stages/plugins.py
    outs: [data/derived/plugins]

  detected_features:
    desc: Detect and describe the regions of every image.
    matrix:
      features: ${features}
    cmd: exec python -m simmt.pipeline.stages.detected_features ${item.features}
    params: ["features.${item.features}"]
    deps:
      - data/derived/plugins/features.${item.features}.json
      - ${inputs.images}
      - data/weights
      - data/imported
      - data/derived/sentences
      - src/simmt/__init__.py
      - src/simmt/common
      - src/simmt/features/__init__.py
      - src/simmt/features/boxes.py
      - src/simmt/features/butd
      - src/simmt/features/cells.py
      - src/simmt/features/detectors.py
      - src/simmt/features/detr.py
      - src/simmt/features/detr_weights.py
      - src/simmt/features/encoders
      - src/simmt/features/extending.py
      - src/simmt/features/extractor.py
      - src/simmt/features/hdf5_output.py
      - src/simmt/features/hub.py
      - src/simmt/features/images.py
      - src/simmt/features/kernels
      - src/simmt/features/noise.py
      - src/simmt/features/own.py
      - src/simmt/features/regions.py
      - src/simmt/features/resizing.py
      - src/simmt/features/settings.py
      - src/simmt/features/store.py
      - src/simmt/pipeline/common/console.py
      - src/simmt/pipeline/common/declaration.py
      - src/simmt/pipeline/common/loaded_code.py
      - src/simmt/pipeline/common/machine.py
      - src/simmt/pipeline/common/params.py
      - src/simmt/pipeline/common/paths.py
      - src/simmt/pipeline/common/recorded.py
      - src/simmt/pipeline/common/role.py
      - src/simmt/pipeline/common/stage.py
      - src/simmt/pipeline/common/textfiles.py
      - src/simmt/pipeline/common/watch.py
      - src/simmt/pipeline/corpus/alignment.py
      - src/simmt/pipeline/corpus/image_files.py
      - src/simmt/pipeline/corpus/params.py
      - src/simmt/pipeline/corpus/selection.py
      - src/simmt/pipeline/extraction/earlier.py
      - src/simmt/pipeline/extraction/feature_sets.py
      - src/simmt/pipeline/extraction/imported.py
      - src/simmt/pipeline/extraction/params.py
      - src/simmt/pipeline/extraction/runner.py
      - src/simmt/pipeline/stages/detected_features.py
      - src/simmt/pipeline/workcache/keys.py
    outs: ["data/derived/features/${item.features}/detected.h5"]

  gold_features:
    desc: Describe the annotated boxes with the same detector.
    matrix:
      features: ${features}
      boxes: ${align}
    cmd: exec python -m simmt.pipeline.stages.gold_features ${item.features}
    params: ["features.${item.features}"]
    deps:
      - data/derived/plugins/features.${item.features}.json
      - ${inputs.images}
      - data/weights
      - data/imported
      - data/derived/sentences
      - data/derived/alignments
      - src/simmt/__init__.py
      - src/simmt/common
      - src/simmt/features/__init__.py
      - src/simmt/features/boxes.py
      - src/simmt/features/butd
      - src/simmt/features/cells.py
      - src/simmt/features/detectors.py
      - src/simmt/features/detr.py
      - src/simmt/features/detr_weights.py
      - src/simmt/features/encoders
      - src/simmt/features/extending.py
      - src/simmt/features/extractor.py
      - src/simmt/features/hdf5_output.py
      - src/simmt/features/hub.py
      - src/simmt/features/images.py
      - src/simmt/features/kernels
      - src/simmt/features/noise.py
      - src/simmt/features/own.py
      - src/simmt/features/regions.py
      - src/simmt/features/resizing.py
      - src/simmt/features/settings.py
      - src/simmt/features/store.py
      - src/simmt/pipeline/common/console.py
      - src/simmt/pipeline/common/declaration.py
      - src/simmt/pipeline/common/loaded_code.py
      - src/simmt/pipeline/common/machine.py
      - src/simmt/pipeline/common/params.py
      - src/simmt/pipeline/common/paths.py
      - src/simmt/pipeline/common/recorded.py
      - src/simmt/pipeline/common/role.py
      - src/simmt/pipeline/common/stage.py
      - src/simmt/pipeline/common/textfiles.py
      - src/simmt/pipeline/common/watch.py
      - src/simmt/pipeline/corpus/alignment.py
      - src/simmt/pipeline/corpus/image_files.py
      - src/simmt/pipeline/corpus/params.py
      - src/simmt/pipeline/corpus/selection.py
      - src/simmt/pipeline/extraction/earlier.py
      - src/simmt/pipeline/extraction/feature_sets.py
      - src/simmt/pipeline/extraction/imported.py
      - src/simmt/pipeline/extraction/params.py
      - src/simmt/pipeline/extraction/runner.py
      - src/simmt/pipeline/stages/gold_features.py
      - src/simmt/pipeline/workcache/keys.py
    outs: ["data/derived/features/${item.features}/gold.h5"]

  mask:
    desc: Find the source words that a probe hides.
    matrix:
      mask: ${probes.masks}
    cmd: exec python -m simmt.pipeline.stages.mask ${item.mask}
    params: [corpus]
    deps:
      - data/derived/alignments
      - src/simmt/__init__.py
      - src/simmt/common/atomic.py
      - src/simmt/common/errors.py
      - src/simmt/common/plugins.py
      - src/simmt/common/signals.py
      - src/simmt/pipeline/common/console.py
      - src/simmt/pipeline/common/declaration.py
      - src/simmt/pipeline/common/loaded_code.py
      - src/simmt/pipeline/common/machine.py
      - src/simmt/pipeline/common/params.py
      - src/simmt/pipeline/common/paths.py
      - src/simmt/pipeline/common/recorded.py
      - src/simmt/pipeline/common/role.py
      - src/simmt/pipeline/common/stage.py
      - src/simmt/pipeline/common/textfiles.py
      - src/simmt/pipeline/common/watch.py
      - src/simmt/pipeline/corpus/alignment.py
      - src/simmt/pipeline/corpus/masks.py
      - src/simmt/pipeline/corpus/params.py
      - src/simmt/pipeline/corpus/selection.py
      - src/simmt/pipeline/stages/mask.py
    outs: ["data/derived/masks/${item.mask}"]

  mark_masks:
    desc: Give the folder of masks one output, so that it is there when no mask is.
    cmd: mkdir -p data/derived/masks && echo masks > data/derived/masks/.mark
    outs: [data/derived/masks/.mark]

  pretrain:
    desc: Train a text-only model that systems start from, or take it from data/pretrained.
    matrix:
      name: ${pretrained}
      lang: ${langs}
    cmd: exec python -m simmt.pipeline.stages.pretrain ${item.name} ${item.lang}
    params: [model, train, "pretrained.${item.name}"]
    deps:
      - data/derived/plugins/pretrained.${item.name}.json
      - data/pretrained
      - data/derived/sentences
      - data/derived/text/${corpus.source}
      - data/derived/text/${item.lang}
      - data/derived/vocabularies/${corpus.source}.txt
      - data/derived/vocabularies/${item.lang}.txt
      - src/simmt/__init__.py
      - src/simmt/common
      - src/simmt/features/__init__.py
      - src/simmt/features/boxes.py
      - src/simmt/features/hdf5_output.py
      - src/simmt/features/regions.py
      - src/simmt/features/store.py
      - src/simmt/model/__init__.py
      - src/simmt/model/beam.py
      - src/simmt/model/config.py
      - src/simmt/model/decoding.py
      - src/simmt/model/ensemble.py
      - src/simmt/model/folder.py
      - src/simmt/model/fusions
      - src/simmt/model/inputs.py
      - src/simmt/model/kernels
      - src/simmt/model/layers.py
      - src/simmt/model/layout.py
      - src/simmt/model/network.py
      - src/simmt/model/policies.py
      - src/simmt/model/provenance.py
      - src/simmt/model/step.py
      - src/simmt/model/stream.py
      - src/simmt/model/translator.py
      - src/simmt/model/vocabulary.py
      - src/simmt/pipeline/common/console.py
      - src/simmt/pipeline/common/declaration.py
      - src/simmt/pipeline/common/loaded_code.py
      - src/simmt/pipeline/common/machine.py
      - src/simmt/pipeline/common/params.py
      - src/simmt/pipeline/common/paths.py
      - src/simmt/pipeline/common/recorded.py
      - src/simmt/pipeline/common/role.py
      - src/simmt/pipeline/common/stage.py
      - src/simmt/pipeline/common/textfiles.py
      - src/simmt/pipeline/common/watch.py
      - src/simmt/pipeline/corpus/alignment.py
      - src/simmt/pipeline/corpus/masks.py
      - src/simmt/pipeline/corpus/overlap.py
      - src/simmt/pipeline/corpus/params.py
      - src/simmt/pipeline/corpus/selection.py
      - src/simmt/pipeline/corpus/sentence_regions.py
      - src/simmt/pipeline/evaluation/quality
      - src/simmt/pipeline/stages/pretrain.py
      - src/simmt/pipeline/training
      - src/simmt/pipeline/workcache/keys.py
    outs: ["results/pretrained/${item.lang}/${item.name}"]

  mark_models:
    desc: Give each of a language's folders of models one output whose name is always known.
    matrix:
      lang: ${langs}
    cmd: >-
      mkdir -p results/models/${item.lang} results/pretrained/${item.lang} &&
      echo ${item.lang} > results/models/${item.lang}/.lang &&
      echo ${item.lang} > results/pretrained/${item.lang}/.lang
    outs: ["results/models/${item.lang}/.lang", "results/pretrained/${item.lang}/.lang"]

  train_text:
    desc: Train a text-only model.
    matrix:
      system: ${text_systems}
      lang: ${langs}
      seed: ${seeds}
    cmd: exec python -m simmt.pipeline.stages.train_text ${item.system} ${item.lang} ${item.seed}
    params: [model, train, "text_systems.${item.system}"]
    deps:
      - data/derived/plugins/text_systems.${item.system}.json
      - results/pretrained/${item.lang}/.lang
      - results/pretrained/${item.lang}
      - data/derived/masks/.mark
      - data/derived/masks
      - data/derived/sentences
      - data/derived/text/${corpus.source}
      - data/derived/text/${item.lang}
      - data/derived/vocabularies/${corpus.source}.txt
      - data/derived/vocabularies/${item.lang}.txt
      - src/simmt/__init__.py
      - src/simmt/common
      - src/simmt/features/__init__.py
      - src/simmt/features/boxes.py
      - src/simmt/features/hdf5_output.py
      - src/simmt/features/regions.py
      - src/simmt/features/store.py
      - src/simmt/model/__init__.py
      - src/simmt/model/beam.py
      - src/simmt/model/config.py
      - src/simmt/model/decoding.py
      - src/simmt/model/ensemble.py
      - src/simmt/model/folder.py
      - src/simmt/model/fusions
      - src/simmt/model/inputs.py
      - src/simmt/model/kernels
      - src/simmt/model/layers.py
      - src/simmt/model/layout.py
      - src/simmt/model/network.py
      - src/simmt/model/policies.py
      - src/simmt/model/provenance.py
      - src/simmt/model/step.py
      - src/simmt/model/stream.py
      - src/simmt/model/translator.py
      - src/simmt/model/vocabulary.py
      - src/simmt/pipeline/common/console.py
      - src/simmt/pipeline/common/declaration.py
      - src/simmt/pipeline/common/loaded_code.py
      - src/simmt/pipeline/common/machine.py
      - src/simmt/pipeline/common/params.py
      - src/simmt/pipeline/common/paths.py
      - src/simmt/pipeline/common/recorded.py
      - src/simmt/pipeline/common/role.py
      - src/simmt/pipeline/common/stage.py
      - src/simmt/pipeline/common/textfiles.py
      - src/simmt/pipeline/common/watch.py
      - src/simmt/pipeline/corpus/alignment.py
      - src/simmt/pipeline/corpus/masks.py
      - src/simmt/pipeline/corpus/overlap.py
      - src/simmt/pipeline/corpus/params.py
      - src/simmt/pipeline/corpus/selection.py
      - src/simmt/pipeline/corpus/sentence_regions.py
      - src/simmt/pipeline/evaluation/quality
      - src/simmt/pipeline/stages/train_text.py
      - src/simmt/pipeline/training
      - src/simmt/pipeline/workcache/keys.py
    outs: ["results/models/${item.lang}/${item.system}-${item.seed}"]

  train_image:
    desc: Train a model that sees regions.
    matrix:
      system: ${image_systems}
      features: ${features}
      lang: ${langs}
      seed: ${seeds}
    cmd: >-
      exec python -m simmt.pipeline.stages.train_image
      ${item.system} ${item.features} ${item.lang} ${item.seed}
    params: [model, fusion, train, "image_systems.${item.system}"]
    deps:
      - data/derived/plugins/image_systems.${item.system}.json
      - results/pretrained/${item.lang}/.lang
      - results/pretrained/${item.lang}
      - data/derived/masks/.mark
      - data/derived/masks
      - data/derived/sentences
      - data/derived/text/${corpus.source}
      - data/derived/text/${item.lang}
      - data/derived/vocabularies/${corpus.source}.txt
      - data/derived/vocabularies/${item.lang}.txt
      - data/derived/features/${item.features}/detected.h5
      - data/derived/features/${item.features}
      - src/simmt/__init__.py
      - src/simmt/common
      - src/simmt/features/__init__.py
      - src/simmt/features/boxes.py
      - src/simmt/features/hdf5_output.py
      - src/simmt/features/regions.py
      - src/simmt/features/store.py
      - src/simmt/model/__init__.py
      - src/simmt/model/beam.py
      - src/simmt/model/config.py
      - src/simmt/model/decoding.py
      - src/simmt/model/ensemble.py
      - src/simmt/model/folder.py
      - src/simmt/model/fusions
      - src/simmt/model/inputs.py
      - src/simmt/model/kernels
      - src/simmt/model/layers.py
      - src/simmt/model/layout.py
      - src/simmt/model/network.py
      - src/simmt/model/policies.py
      - src/simmt/model/provenance.py
      - src/simmt/model/step.py
      - src/simmt/model/stream.py
      - src/simmt/model/translator.py
      - src/simmt/model/vocabulary.py
      - src/simmt/pipeline/common/console.py
      - src/simmt/pipeline/common/declaration.py
      - src/simmt/pipeline/common/loaded_code.py
      - src/simmt/pipeline/common/machine.py
      - src/simmt/pipeline/common/params.py
      - src/simmt/pipeline/common/paths.py
      - src/simmt/pipeline/common/recorded.py
      - src/simmt/pipeline/common/role.py
      - src/simmt/pipeline/common/stage.py
      - src/simmt/pipeline/common/textfiles.py
      - src/simmt/pipeline/common/watch.py
      - src/simmt/pipeline/corpus/alignment.py
      - src/simmt/pipeline/corpus/masks.py
      - src/simmt/pipeline/corpus/overlap.py
      - src/simmt/pipeline/corpus/params.py
      - src/simmt/pipeline/corpus/selection.py
      - src/simmt/pipeline/corpus/sentence_regions.py
      - src/simmt/pipeline/evaluation/quality
      - src/simmt/pipeline/stages/train_image.py
      - src/simmt/pipeline/training
      - src/simmt/pipeline/workcache/keys.py
    outs: ["results/models/${item.lang}/${item.system}-${item.features}-${item.seed}"]

  fine_tune:
    desc: Train a model further by a recipe; mmt with sup-ft gives mmt-sup-ft.
    matrix:
      parent: ${fine_tune.parents}
      recipe: ${fine_tune.recipes}
      features: ${features}
      lang: ${langs}
      seed: ${seeds}
    cmd: >-
      exec python -m simmt.pipeline.stages.fine_tune
      ${item.parent} ${item.recipe} ${item.features} ${item.lang} ${item.seed}
    params: [train, "fine_tune.recipes.${item.recipe}"]
    deps:
      - data/derived/plugins/fine_tune.recipes.${item.recipe}.json
      - results/models/${item.lang}/${item.parent}-${item.features}-${item.seed}
      - data/derived/masks/.mark
      - data/derived/masks
      - data/derived/sentences
      - data/derived/text/${corpus.source}
      - data/derived/text/${item.lang}
      - data/derived/features/${item.features}/detected.h5
      - data/derived/features/${item.features}
      - src/simmt/__init__.py
      - src/simmt/common
      - src/simmt/features/__init__.py
      - src/simmt/features/boxes.py
      - src/simmt/features/hdf5_output.py
      - src/simmt/features/regions.py
      - src/simmt/features/store.py
      - src/simmt/model/__init__.py
      - src/simmt/model/beam.py
      - src/simmt/model/config.py
      - src/simmt/model/decoding.py
      - src/simmt/model/ensemble.py
      - src/simmt/model/folder.py
      - src/simmt/model/fusions
      - src/simmt/model/inputs.py
      - src/simmt/model/kernels
      - src/simmt/model/layers.py
      - src/simmt/model/layout.py
      - src/simmt/model/network.py
      - src/simmt/model/policies.py
      - src/simmt/model/provenance.py
      - src/simmt/model/step.py
      - src/simmt/model/stream.py
      - src/simmt/model/translator.py
      - src/simmt/model/vocabulary.py
      - src/simmt/pipeline/common/console.py
      - src/simmt/pipeline/common/declaration.py
      - src/simmt/pipeline/common/loaded_code.py
      - src/simmt/pipeline/common/machine.py
      - src/simmt/pipeline/common/params.py
      - src/simmt/pipeline/common/paths.py
      - src/simmt/pipeline/common/recorded.py
      - src/simmt/pipeline/common/role.py
      - src/simmt/pipeline/common/stage.py
      - src/simmt/pipeline/common/textfiles.py
      - src/simmt/pipeline/common/watch.py
      - src/simmt/pipeline/corpus/alignment.py
      - src/simmt/pipeline/corpus/masks.py
      - src/simmt/pipeline/corpus/overlap.py
      - src/simmt/pipeline/corpus/params.py
      - src/simmt/pipeline/corpus/selection.py
      - src/simmt/pipeline/corpus/sentence_regions.py
      - src/simmt/pipeline/evaluation/quality
      - src/simmt/pipeline/stages/fine_tune.py
      - src/simmt/pipeline/training/averaging.py
      - src/simmt/pipeline/training/batches.py
      - src/simmt/pipeline/training/budget.py
      - src/simmt/pipeline/training/earlier.py
      - src/simmt/pipeline/training/job.py
      - src/simmt/pipeline/training/losses.py
      - src/simmt/pipeline/training/material.py
      - src/simmt/pipeline/training/muon.py
      - src/simmt/pipeline/training/optimizer.py
      - src/simmt/pipeline/training/output_loss.py
      - src/simmt/pipeline/training/params.py
      - src/simmt/pipeline/training/precision.py
      - src/simmt/pipeline/training/prefetch.py
      - src/simmt/pipeline/training/regimes.py
      - src/simmt/pipeline/training/risk.py
      - src/simmt/pipeline/training/schedule.py
      - src/simmt/pipeline/training/state.py
      - src/simmt/pipeline/training/trainer.py
      - src/simmt/pipeline/workcache/keys.py
    outs:
      - results/models/${item.lang}/${item.parent}-${item.recipe}-${item.features}-${item.seed}

  evaluate:
    desc: Translate and score every split, at every k, with every kind of regions.
    matrix:
      lang: ${langs}
    cmd: exec python -m simmt.pipeline.stages.evaluate ${item.lang}
    params:
      [corpus, seeds, align, features, text_systems, image_systems, fine_tune, probes, evaluate]
    deps:
      - data/derived/plugins/evaluate.json
      - results/models/${item.lang}/.lang
      - results/models/${item.lang}
      - data/derived/sentences
      - data/derived
      - data/resources
      - data/translations
      - src/simmt/__init__.py
      - src/simmt/common
      - src/simmt/features/__init__.py
      - src/simmt/features/boxes.py
      - src/simmt/features/hdf5_output.py
      - src/simmt/features/regions.py
      - src/simmt/features/store.py
      - src/simmt/model/__init__.py
      - src/simmt/model/beam.py
      - src/simmt/model/config.py
      - src/simmt/model/decoding.py
      - src/simmt/model/ensemble.py
      - src/simmt/model/folder.py
      - src/simmt/model/fusions
      - src/simmt/model/inputs.py
      - src/simmt/model/kernels
      - src/simmt/model/layers.py
      - src/simmt/model/layout.py
      - src/simmt/model/network.py
      - src/simmt/model/policies.py
      - src/simmt/model/provenance.py
      - src/simmt/model/step.py
      - src/simmt/model/stream.py
      - src/simmt/model/translator.py
      - src/simmt/model/vocabulary.py
      - src/simmt/pipeline/common/console.py
      - src/simmt/pipeline/common/declaration.py
      - src/simmt/pipeline/common/loaded_code.py
      - src/simmt/pipeline/common/machine.py
      - src/simmt/pipeline/common/params.py
      - src/simmt/pipeline/common/paths.py
      - src/simmt/pipeline/common/recorded.py
      - src/simmt/pipeline/common/role.py
      - src/simmt/pipeline/common/stage.py
      - src/simmt/pipeline/common/textfiles.py
      - src/simmt/pipeline/common/watch.py
      - src/simmt/pipeline/corpus/alignment.py
      - src/simmt/pipeline/corpus/image_files.py
      - src/simmt/pipeline/corpus/masks.py
      - src/simmt/pipeline/corpus/overlap.py
      - src/simmt/pipeline/corpus/params.py
      - src/simmt/pipeline/corpus/selection.py
      - src/simmt/pipeline/corpus/sentence_regions.py
      - src/simmt/pipeline/corpus/token_signs.py
      - src/simmt/pipeline/evaluation
      - src/simmt/pipeline/stages/evaluate.py
      - src/simmt/pipeline/training/params.py
      - src/simmt/pipeline/workcache/keys.py
    outs: ["results/evaluation/${item.lang}"]

  report:
    desc: Join the languages' scores, and make the tables and the page.
    cmd: exec python -m simmt.pipeline.stages.report
    params: [langs, seeds, corpus, evaluate.baseline, demo.draw]
    deps:
      - results/evaluation/${langs[0]}
      - results/evaluation
      - data/derived/text
      - data/derived/sentences
      - data/derived/pictures
      - src/simmt/__init__.py
      - src/simmt/common/atomic.py
      - src/simmt/common/errors.py
      - src/simmt/common/plugins.py
      - src/simmt/common/signals.py
      - src/simmt/pipeline/common/console.py
      - src/simmt/pipeline/common/declaration.py
      - src/simmt/pipeline/common/loaded_code.py
      - src/simmt/pipeline/common/machine.py
      - src/simmt/pipeline/common/params.py
      - src/simmt/pipeline/common/paths.py
      - src/simmt/pipeline/common/recorded.py
      - src/simmt/pipeline/common/role.py
      - src/simmt/pipeline/common/stage.py
      - src/simmt/pipeline/common/textfiles.py
      - src/simmt/pipeline/common/watch.py
      - src/simmt/pipeline/corpus/params.py
      - src/simmt/pipeline/corpus/selection.py
      - src/simmt/pipeline/evaluation/controls.py
      - src/simmt/pipeline/evaluation/latency.py
      - src/simmt/pipeline/evaluation/outputs.py
      - src/simmt/pipeline/evaluation/tables.py
      - src/simmt/pipeline/report
      - src/simmt/pipeline/stages/report.py
    outs:
      - results/report.html
      - results/tables
      - results/plots
      - results/scores.csv
      - results/means.csv
      - results/tests.csv
      - results/subsets.csv
      - results/yardsticks.csv
      - results/curves.csv
    metrics: [results/metrics]

plots:
  - BLEU against latency:
      x: al
      y: {results/plots/quality.csv: bleu}
      x_label: Average lagging, words
      y_label: BLEU
      template: results/plots/template.json
  - Validation score:
      x: step
      y: {results/plots/training.csv: score}
      template: results/plots/template.json
