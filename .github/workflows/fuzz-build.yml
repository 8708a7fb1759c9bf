# Stores a build of each commit on main. A pull request's crash is then reported only if that build lacks it.
name: Build the fuzzers

on:
  push:
    branches: [main]

permissions:
  actions: read
  contents: read

concurrency:
  group: fuzz-build
  cancel-in-progress: true

jobs:
  build:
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
          upload-build: true
