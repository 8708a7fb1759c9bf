name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      # Later versions add lints, and warnings are errors.
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      # scripts/tools takes SPIRV-Tools and lavapipe from conda-forge when it finds conda.
      - run: ln -s "$CONDA/bin/conda" ~/.cargo/bin/conda
      - run: .ci/run

  install-with-minimum-rust:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal
          rustup default "$version"
      - run: scripts/test-install
