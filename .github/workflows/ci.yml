name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  tox:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - { env: "lint,types", python: "3.11" }
          - { env: lowest, python: "3.11" }
          - { env: py312, python: "3.12" }
          - { env: py313, python: "3.13" }
          - { env: extras, python: "3.11" }
          - { env: benchmarks, python: "3.11" }
    env:
      BENCHMARK_FLAGS: --ib-strict
      # Torch's CPU build is a tenth the size of the one on PyPI.
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/cache@v5
        with:
          path: ~/.cache/huggingface
          key: weights-${{ matrix.env == 'benchmarks' }}-${{ hashFiles('registry/models/*.toml') }}
      - run: pip install tox
      - run: tox run -e ${{ matrix.env }}
