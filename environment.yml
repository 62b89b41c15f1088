# What pip cannot supply. `./run` builds this; so does `conda env create`.
name: simmt
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytorch=2.10
  - torchvision=0.25
  - detectron2=0.6
  - pillow=12.3
  - pip
  - pip:
      - -e .[dev]
