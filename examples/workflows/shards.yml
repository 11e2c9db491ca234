# Splits the models over three runners, and joins their reports into one comment. Require the last job.
name: ONNX parity in shards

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
  shard:
    name: ONNX parity shard ${{ matrix.shard }}
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          # lfs: true   # if weights or samples are in Git LFS
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - uses: org/onnx-parity-action@v1 # zizmor: ignore[unpinned-uses]
        with:
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
          install: pip install -r requirements.txt

  parity:
    name: ONNX parity of all shards
    needs: shard
    # Also when a shard failed or was lost: GitHub counts a skipped job as a passing check.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read
      pull-requests: write # for the comment
    steps:
      # Only to place review comments on the right lines.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: onnx-parity-shard-*
          path: ${{ runner.temp }}/shards
      - uses: org/onnx-parity-action@v1 # zizmor: ignore[unpinned-uses]
        with:
          mode: merge
          reports: ${{ runner.temp }}/shards/**/report.json
