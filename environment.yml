# conda env create -f environment.yml && conda activate label2label && jupyter lab nbs
name: label2label
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - jupyterlab>=4.2
  - quarto
  - pip
  - pip:
      - --editable .
