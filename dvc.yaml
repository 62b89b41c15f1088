# One pipeline for every preset; params.yaml says what it runs on.
#
#   [draw] ─┬─ text ─────┬─ vocabulary ──────────────────┬─ train_text ──────────────┬─ evaluate
#           │            └─ align ────── gold_features ──┤                           │      │
#           ├─ sentences ─ detected_features ────────────┴─ train_image ─ fine_tune ─┘   report
#           └─ [train_demo]
#
# Training may also start from a model of [pretrain], and hide the words that [mask] finds.
# It may also read what [add_text] makes with the models of [train_teacher].
#
# A stage with a `matrix` runs once for each combination, so an empty list switches it off.
# A stage reruns when its last dep changes, which is the version file of its code in data/code.
# It watches an outside input by its fingerprint in inputs.json there, so a clone needs none of them.
# A dep on data/demo or data/weights only puts a stage after those that make the demo's inputs.
# `exec` leaves no shell between DVC and a stage, so the stage notices when DVC is killed.
# `dvc repro --pull` fails on an absent folder of outputs, so one output in it is listed before it.

# With these defaults, the stage `code` gets to name a block that is missing or misspelt.
vars:
  - {features: {}, teachers: {}, added_text: {}, pretrained: {}, text_systems: {}, image_systems: {}}
  - {fine_tune: {text_parents: {}, recipes: {}}, evaluate: {phrase_based: {}}}

stages:
  code:
    desc: Check all of params.yaml, and note the versions of simmt and of the inputs.
    cmd: exec python -m simmt.pipeline.stages.code
    always_changed: true
    outs: [{data/code: {persist: true}}, {data/derived/masks/.mark: {persist: true}}]

  draw:
    desc: Draw the demo's scenes, in the formats of Multi30k and Flickr30k Entities.
    matrix: {what: "${demo.draw}"}
    cmd: exec python -m simmt.pipeline.stages.draw
    params: [demo.scenes]
    deps: [data/code/demo]
    outs: [data/demo]

  train_demo:
    desc: Train a small BUTD detector on the scenes.
    matrix: {what: "${demo.train}"}
    cmd: exec python -m simmt.pipeline.stages.train_demo
    params: [demo.detector]
    deps: [data/demo, data/code/demo]
    outs: [data/weights/demo.safetensors]

  text:
    desc: Lower-case, normalise and tokenise as Moses does.
    cmd: exec python -m simmt.pipeline.stages.text
    params: [corpus, langs, {data/code/inputs.json: [multi30k, text_reader]}]
    deps: [data/demo, data/code/text]
    outs: [data/derived/text]

  sentences:
    desc: Pair sentences with images, and apply images.missing.
    cmd: exec python -m simmt.pipeline.stages.sentences
    params: [corpus, images, {data/code/inputs.json: [multi30k, images, imported, descriptions]}]
    deps: [data/demo, data/code/text]
    outs: [data/derived/sentences, data/derived/pictures]

  vocabulary:
    desc: List each language's training words.
    cmd: exec python -m simmt.pipeline.stages.vocabulary
    params: [corpus.source, langs, vocabulary]
    deps: [data/derived/text, data/derived/sentences/train.json, data/code/text]
    outs: [data/derived/vocabularies]

  align:
    desc: Link source tokens to the boxes of Flickr30k Entities.
    matrix: {to: "${align}"}
    cmd: exec python -m simmt.pipeline.stages.align
    params: [corpus, {data/code/inputs.json: [multi30k, entities, text_reader]}]
    deps: ["data/derived/text/${corpus.source}", data/code/text]
    outs: [data/derived/alignments, results/coverage.json]
    metrics: [results/coverage]

  plugins:
    desc: Note which of your own code each system, feature set and policy uses.
    cmd: exec python -m simmt.pipeline.stages.plugins
    params: [features, fusion, train, pretrained, text_systems, image_systems, fine_tune, evaluate,
      {data/code/inputs.json: [plugin_files]}]
    deps: [plugins, data/weights, data/code/training]
    outs: [data/derived/plugins]

  detected_features:
    desc: Detect and describe the regions of every image.
    matrix: {features: "${features}"}
    cmd: exec python -m simmt.pipeline.stages.detected_features ${item.features}
    params: ["features.${item.features}", {data/code/inputs.json:
      [images, weights, imported, descriptions, image_reader, "hub_features-${item.features}"]}]
    deps: ["data/derived/plugins/features.${item.features}.json", data/derived/sentences,
      data/code/features]
    outs: ["data/derived/features/${item.features}/detected.h5"]

  gold_features:
    desc: Describe the annotated boxes with the same detector.
    matrix: {features: "${features}", boxes: "${align}"}
    cmd: exec python -m simmt.pipeline.stages.gold_features ${item.features}
    params: ["features.${item.features}", {data/code/inputs.json:
      [images, weights, imported, image_reader, "hub_features-${item.features}"]}]
    deps: ["data/derived/plugins/features.${item.features}.json", data/derived/sentences,
      data/derived/alignments, data/code/features]
    outs: ["data/derived/features/${item.features}/gold.h5"]

  mask:
    desc: Find the source words that a probe hides.
    matrix: {mask: "${probes.masks}"}
    cmd: exec python -m simmt.pipeline.stages.mask ${item.mask}
    params: [corpus]
    deps: [data/derived/alignments, data/code/text]
    outs: ["data/derived/masks/${item.mask}"]

  mark:
    desc: Give each of a language's folders one output whose name is always known.
    matrix: {lang: "${langs}"}
    cmd: >-
      for folder in data/derived/added results/teachers results/pretrained results/models; do
      mkdir -p $folder/${item.lang} && echo ${item.lang} > $folder/${item.lang}/.lang; done
    deps: [data/code/checked]
    outs: ["data/derived/added/${item.lang}/.lang", "results/teachers/${item.lang}/.lang",
      "results/pretrained/${item.lang}/.lang", "results/models/${item.lang}/.lang"]

  train_teacher:
    desc: Train a model that translates further text for the others to learn from.
    matrix: {name: "${teachers}", lang: "${langs}"}
    cmd: exec python -m simmt.pipeline.stages.train teachers ${item.name} ${item.lang}
    params: [model, train, "teachers.${item.name}",
      {data/code/inputs.json: [pretrained, plugin_files, hub_tuned]}]
    deps: [plugins, data/derived/sentences, "data/derived/text/${corpus.source}",
      "data/derived/text/${item.lang}", "data/derived/vocabularies/${corpus.source}.txt",
      "data/derived/vocabularies/${item.lang}.txt", data/code/training]
    outs: ["results/teachers/${item.lang}/${item.name}"]

  add_text:
    desc: Choose further sentences, and have a teacher translate them.
    matrix: {name: "${added_text}", lang: "${langs}"}
    cmd: exec python -m simmt.pipeline.stages.add_text ${item.name} ${item.lang}
    params: [corpus, align, "added_text.${item.name}",
      {data/code/inputs.json: [multi30k, entities, teachers]}]
    deps: ["results/teachers/${item.lang}/.lang", "results/teachers/${item.lang}",
      data/derived/sentences, data/code/augmentation]
    outs: ["data/derived/added/${item.lang}/${item.name}"]

  pretrain:
    desc: Train a text-only model that systems start from, or take it from data/pretrained.
    matrix: {name: "${pretrained}", lang: "${langs}"}
    cmd: exec python -m simmt.pipeline.stages.train pretrained ${item.name} ${item.lang}
    params: [vocabulary, model, train, "pretrained.${item.name}",
      {data/code/inputs.json: [pretrained, hub_tuned]}]
    deps: ["data/derived/plugins/pretrained.${item.name}.json",
      data/derived/sentences, "data/derived/text/${corpus.source}",
      "data/derived/text/${item.lang}", "data/derived/vocabularies/${corpus.source}.txt",
      "data/derived/vocabularies/${item.lang}.txt", "data/derived/added/${item.lang}/.lang",
      "data/derived/added/${item.lang}", data/code/training]
    outs: ["results/pretrained/${item.lang}/${item.name}"]

  train_text:
    desc: Train a text-only model.
    matrix: {system: "${text_systems}", lang: "${langs}", seed: "${seeds}"}
    cmd: exec python -m simmt.pipeline.stages.train models ${item.system} ${item.lang} ${item.seed}
    params: [vocabulary, model, train, "text_systems.${item.system}"]
    deps: ["data/derived/plugins/text_systems.${item.system}.json",
      "results/pretrained/${item.lang}/.lang", "results/pretrained/${item.lang}",
      data/derived/masks/.mark, data/derived/masks, data/derived/sentences,
      "data/derived/text/${corpus.source}", "data/derived/text/${item.lang}",
      "data/derived/vocabularies/${corpus.source}.txt",
      "data/derived/vocabularies/${item.lang}.txt", "data/derived/added/${item.lang}/.lang",
      "data/derived/added/${item.lang}", data/code/training]
    outs: ["results/models/${item.lang}/${item.system}-${item.seed}"]

  train_image:
    desc: Train a model that sees regions.
    matrix:
      system: ${image_systems}
      features: ${features}
      lang: ${langs}
      seed: ${seeds}
    cmd: >-
      exec python -m simmt.pipeline.stages.train models
      ${item.system} ${item.lang} ${item.seed} ${item.features}
    params: [vocabulary, model, fusion, train, "image_systems.${item.system}"]
    deps: ["data/derived/plugins/image_systems.${item.system}.json",
      "results/pretrained/${item.lang}/.lang", "results/pretrained/${item.lang}",
      data/derived/masks/.mark, data/derived/masks, data/derived/sentences,
      "data/derived/text/${corpus.source}", "data/derived/text/${item.lang}",
      "data/derived/vocabularies/${corpus.source}.txt",
      "data/derived/vocabularies/${item.lang}.txt",
      "data/derived/features/${item.features}/detected.h5",
      "data/derived/features/${item.features}", "data/derived/added/${item.lang}/.lang",
      "data/derived/added/${item.lang}", data/code/training]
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
      exec python -m simmt.pipeline.stages.train models
      ${item.parent}-${item.recipe} ${item.lang} ${item.seed} ${item.features}
    params: [train, "fine_tune.recipes.${item.recipe}"]
    deps: ["data/derived/plugins/fine_tune.recipes.${item.recipe}.json",
      "results/models/${item.lang}/${item.parent}-${item.features}-${item.seed}",
      data/derived/masks/.mark, data/derived/masks, data/derived/sentences,
      "data/derived/text/${corpus.source}", "data/derived/text/${item.lang}",
      "data/derived/features/${item.features}/detected.h5",
      "data/derived/features/${item.features}", "data/derived/added/${item.lang}/.lang",
      "data/derived/added/${item.lang}", data/code/training]
    outs:
      - results/models/${item.lang}/${item.parent}-${item.recipe}-${item.features}-${item.seed}

  fine_tune_text:
    desc: The same for a text-only model.
    matrix:
      parent: ${fine_tune.text_parents}
      recipe: ${fine_tune.recipes}
      lang: ${langs}
      seed: ${seeds}
    cmd: >-
      exec python -m simmt.pipeline.stages.train models
      ${item.parent}-${item.recipe} ${item.lang} ${item.seed}
    params: [train, "fine_tune.text_parents.${item.parent}", "fine_tune.recipes.${item.recipe}"]
    deps: ["data/derived/plugins/fine_tune.recipes.${item.recipe}.json",
      "results/models/${item.lang}/${item.parent}-${item.seed}",
      data/derived/masks/.mark, data/derived/masks, data/derived/sentences,
      "data/derived/text/${corpus.source}", "data/derived/text/${item.lang}",
      "data/derived/added/${item.lang}/.lang", "data/derived/added/${item.lang}", data/code/training]
    outs: ["results/models/${item.lang}/${item.parent}-${item.recipe}-${item.seed}"]

  train_phrase_based:
    desc: Train a phrase-based system, and tune it on val.
    matrix: {name: "${evaluate.phrase_based}", lang: "${langs}"}
    cmd: exec python -m simmt.pipeline.stages.train models ${item.name} ${item.lang}
    params: [corpus, "evaluate.phrase_based.${item.name}"]
    deps: [data/derived/sentences, "data/derived/text/${corpus.source}",
      "data/derived/text/${item.lang}", data/code/phrase-based]
    outs: ["results/models/${item.lang}/${item.name}"]

  evaluate:
    desc: Translate and score every split, at every k, with every kind of regions.
    matrix: {lang: "${langs}"}
    cmd: exec python -m simmt.pipeline.stages.evaluate ${item.lang}
    params: [corpus, seeds, align, features, text_systems, image_systems, fine_tune, probes,
      evaluate, {data/code/inputs.json: [resources, translations, hub_systems]}]
    deps: [data/derived/plugins/evaluate.json, "results/models/${item.lang}/.lang",
      "results/models/${item.lang}", "results/pretrained/${item.lang}/.lang",
      "results/pretrained/${item.lang}", "results/teachers/${item.lang}/.lang",
      "results/teachers/${item.lang}", data/derived/sentences, data/derived, data/code/evaluation]
    outs: ["results/evaluation/${item.lang}"]

  report:
    desc: Join the languages' scores, and make the tables and the page.
    cmd: exec python -m simmt.pipeline.stages.report
    params: [langs, seeds, corpus, evaluate.baseline, demo.draw, {data/code/inputs.json: [judgements]}]
    deps: ["results/evaluation/${langs[0]}", results/evaluation, data/derived/text,
      data/derived/sentences, data/derived/pictures, data/code/report]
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
  - results/live/plots:
      x: step
