# On GitHub's own runners. With no GPU, fp16 is also run on the `emulated` provider, as a prediction.
name: ONNX parity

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
    name: ONNX parity
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: write # for the comment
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
          install: pip install -r requirements.txt
