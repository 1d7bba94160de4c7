# For platforms and Pythons that PyPI has no PyBullet wheel for. In the checkout:
#   conda env create -f environment.yml && conda activate simeval && make demo
name: simeval
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - pybullet
  - numpy>=2
  - make
  - pip
