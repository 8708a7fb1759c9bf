# Drops inputs that add no coverage.
name: Prune the corpus

on:
  schedule:
    - cron: '17 4 * * *'
  workflow_dispatch:

permissions:
  actions: read
  contents: read

# Batch runs and pruning both replace the stored corpus.
concurrency: fuzz-corpus

jobs:
  prune:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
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
      - uses: google/clusterfuzzlite/actions/run_fuzzers@v1
        with:
          language: rust
          sanitizer: address
          github-token: ${{ secrets.GITHUB_TOKEN }}
          mode: prune
          fuzz-seconds: 1800
