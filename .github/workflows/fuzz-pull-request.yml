# Fuzzes each pull request, from the corpus of the batch runs.
name: Fuzz a pull request

on:
  pull_request:

permissions:
  actions: read
  contents: read

concurrency:
  group: fuzz-${{ github.ref }}
  cancel-in-progress: true

jobs:
  code-change:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      # The build action looks for base_os_version here before it clones the repository.
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: google/clusterfuzzlite/actions/build_fuzzers@v1
        with:
          language: rust
          sanitizer: address
          github-token: ${{ secrets.GITHUB_TOKEN }}
          # Coverage does not show a change to the seeds or the known list.
          keep-unaffected-fuzz-targets: true
      - uses: google/clusterfuzzlite/actions/run_fuzzers@v1
        with:
          language: rust
          sanitizer: address
          github-token: ${{ secrets.GITHUB_TOKEN }}
          mode: code-change
          fuzz-seconds: 600
