# Stores a report of what the corpus covers as a workflow artifact.
name: Measure coverage

on:
  schedule:
    - cron: '17 7 * * 1'
  workflow_dispatch:

permissions:
  actions: read
  contents: read

jobs:
  coverage:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      # The build action looks for base_os_version here before it clones the repository.
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: google/clusterfuzzlite/actions/build_fuzzers@v1
        with:
          language: rust
          sanitizer: coverage
          github-token: ${{ secrets.GITHUB_TOKEN }}
      - uses: google/clusterfuzzlite/actions/run_fuzzers@v1
        with:
          language: rust
          sanitizer: coverage
          github-token: ${{ secrets.GITHUB_TOKEN }}
          mode: coverage
          fuzz-seconds: 1800
