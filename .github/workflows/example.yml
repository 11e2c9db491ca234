# The Action at this commit, on its own example.
name: Example

on:
  pull_request:
  merge_group:
  # These runs keep the results that pull requests start from.
  push:
    branches: [main]

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  parity:
    name: Example on ${{ matrix.runtime }}
    strategy:
      fail-fast: false
      matrix:
        runtime: [host, container]
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: read
      pull-requests: write # for the comment
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - uses: ./
        with:
          id: ${{ matrix.runtime }}
          runtime: ${{ matrix.runtime }}
          working-directory: examples/segmentation
          comment: on-change
