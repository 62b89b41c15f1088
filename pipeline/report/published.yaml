# The figures of "Supervised Visual Attention for Simultaneous Multimodal Machine Translation"
# (Haralampieva, Caglayan and Specia), digit for digit. null is a cell that the paper leaves empty.

# The start of the SHA-256 of each tokenised Multi30k file, by which a workspace is recognised.
digests:
  train: {en: "88524cc8b0ab", de: "e6ae0d107376", fr: "39cf1e5584bc", cs: "92104d3b79d6"}
  val: {en: "e442df4974e7", de: "195e343c1449", fr: "d08f98bdc530", cs: "a994225c3af0"}
  test2016: {en: "3ea3ca8ca326", de: "76da49cd5885", fr: "05953f157ebf", cs: "e5c1643bd7da"}
  test2017: {en: "0d957a4ea3df", de: "476d2401355a", fr: "0e2eeb715aa4"}
  coco: {en: "d670c609342f", de: "4c66addc47dd", fr: "74e4b7c3ca32"}

setup:
  seeds: 3
  shape: {encoder_layers: 6, decoder_layers: 6, width: 512, feed_forward: 2048, heads: 8}
  detector: {detector: butd, regions: 36}
  weights: [frcnn-vg-finetuned, faster_rcnn_from_caffe, faster_rcnn_final_iter_320000]
  epochs: 100
  patience: 30
  beta: {mmt: 0, mmt-sup: 1, mmt-sup-ft: 1}

tables:
  corpus: # Table 1
    columns: [en words, en length, de words, de length, fr words, fr length, cs words, cs length,
              sentences]
    rows:
      train: [380K, 13.1, 364K, 12.6, 416K, 14.4, 298K, 10.3, "29,000"]
      val: [13.4K, 13.2, 13.1K, 12.9, 14.6K, 14.4, 10.4K, 10.2, "1,014"]
      test2016: [13.0K, 13.1, 12.2K, 12.2, 14.2K, 14.2, 10.5K, 10.5, "1,000"]
      test2017: [11.4K, 11.4, 10.9K, 10.9, 12.8K, 12.8, null, null, "1,000"]
      coco: [5.2K, 11.4, 5.2K, 11.2, 5.8K, 12.5, null, null, "461"]
  regimes: # Table 2, Meteor
    columns: [cs test2016, de test2016, de test2017, de coco, fr test2016, fr test2017, fr coco]
    rows:
      wait-1 consecutive: [17.1, 40.3, 37.2, 35.9, 59.5, 55.6, 52.6]
      wait-1 wait-k: [13.0, 41.3, 35.8, 33.3, 58.7, 52.6, 48.9]
      wait-1 prefix: [22.4, 48.8, 43.2, 39.6, 63.0, 58.0, 53.7]
      wait-2 consecutive: [21.2, 46.7, 42.4, 41.3, 66.9, 62.0, 58.7]
      wait-2 wait-k: [19.0, 48.7, 42.4, 39.4, 66.3, 60.7, 56.7]
      wait-2 prefix: [24.1, 52.4, 46.3, 42.4, 68.1, 62.5, 58.4]
      wait-3 consecutive: [23.9, 51.4, 46.0, 44.4, 71.4, 65.9, 61.1]
      wait-3 wait-k: [23.3, 51.8, 45.1, 41.4, 71.3, 65.4, 59.8]
      wait-3 prefix: [26.5, 53.9, 47.8, 43.6, 71.5, 65.2, 60.1]
  systems: # Table 5, Meteor; Table 4 is its nmt and mmt rows
    columns: [cs test2016, de test2016, de test2017, de coco, fr test2016, fr test2017, fr coco]
    rows:
      wait-1 nmt: [22.4, 48.8, 43.2, 39.6, 63.0, 58.0, 53.7]
      wait-1 mmt: [21.9, 48.8, 43.3, 39.7, 64.5, 58.2, 54.2]
      wait-1 mmt-sup: [21.8, 48.8, 43.1, 39.3, 64.3, 58.6, 53.8]
      wait-1 mmt-sup-ft: [22.5, 49.2, 43.5, 39.9, 64.9, 58.9, 54.8]
      wait-2 nmt: [24.1, 52.4, 46.3, 42.4, 68.1, 62.5, 58.4]
      wait-2 mmt: [24.4, 52.1, 46.4, 43.1, 69.0, 63.2, 58.6]
      wait-2 mmt-sup: [24.4, 52.3, 46.1, 42.3, 69.2, 63.1, 57.9]
      wait-2 mmt-sup-ft: [24.4, 52.9, 46.8, 43.0, 69.5, 63.9, 58.9]
      wait-3 nmt: [26.5, 53.9, 47.8, 43.6, 71.5, 65.2, 60.1]
      wait-3 mmt: [26.5, 53.5, 47.8, 44.1, 71.8, 65.7, 60.4]
      wait-3 mmt-sup: [26.6, 53.7, 47.7, 43.1, 71.9, 65.4, 59.7]
      wait-3 mmt-sup-ft: [27.0, 54.3, 48.4, 43.8, 72.5, 66.4, 60.5]
  rivals: # Table 6, test2016
    columns: [cs bleu, cs meteor, de bleu, de meteor, fr bleu, fr meteor]
    rows:
      wait-1 Imankulova et al. (2020): [9.1, null, 19.9, null, 32.5, null]
      wait-1 Caglayan et al. (2020a) (DEC ATT): [null, null, 21.2, 45.9, 42.1, 64.5]
      wait-1 Caglayan et al. (2020a) (ENC ATT): [null, null, 21.3, 44.7, 41.7, 64.6]
      wait-1 mmt-sup-ft: [12.5, 22.5, 21.4, 49.4, 42.9, 64.9]
      wait-2 Imankulova et al. (2020): [null, null, null, null, null, null]
      wait-2 Caglayan et al. (2020a) (DEC ATT): [null, null, 28.1, 50.4, 49.2, 68.7]
      wait-2 Caglayan et al. (2020a) (ENC ATT): [null, null, 27.6, 49.7, 49.2, 69.1]
      wait-2 mmt-sup-ft: [16.1, 24.4, 28.0, 52.9, 51.5, 69.5]
      wait-3 Imankulova et al. (2020): [19.4, null, 28.8, null, 44.0, null]
      wait-3 Caglayan et al. (2020a) (DEC ATT): [null, null, 32.2, 53.7, 54.6, 71.8]
      wait-3 Caglayan et al. (2020a) (ENC ATT): [null, null, 31.4, 53.1, 54.8, 72.0]
      wait-3 mmt-sup-ft: [21.8, 27.0, 31.3, 54.3, 56.2, 72.5]
  gold: # Table 7, test2016
    columns: [cs grounding, de grounding, fr grounding]
    rows:
      mmt: [73.8 ± 0.7, 72.1 ± 0.8, 75.4 ± 1.0]
      mmt-sup-ft: [89.8 ± 0.6, 89.4 ± 0.7, 89.0 ± 2.0]
      mmt-sup: [92.2 ± 0.2, 92.3 ± 0.1, 91.9 ± 0.2]
  detected: # Table 8, test2016
    columns: [cs grounding, cs label_cosine, cs label_match,
              de grounding, de label_cosine, de label_match,
              fr grounding, fr label_cosine, fr label_match]
    rows:
      mmt: [23.1, 0.416, 9.8, 20.6, 0.403, 8.4, 28.5, 0.488, 18.3]
      mmt-sup-ft: [42.5, 0.581, 26.6, 42.0, 0.578, 26.1, 41.4, 0.572, 25.4]
      mmt-sup: [44.3, 0.593, 27.6, 44.3, 0.590, 27.4, 44.4, 0.589, 27.2]
