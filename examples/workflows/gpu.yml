# On a self-hosted runner with Docker or Podman and the NVIDIA Container Toolkit.
name: ONNX parity on GPU

on:
  pull_request:
  merge_group:
  # These runs keep the results that pull requests start from.
  push:
    branches: [main]
  workflow_dispatch:

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  parity:
    name: Measure on the GPU
    # A fork can edit this line in its own pull request: also require approval in the repository's settings.
    if: ${{ github.event_name != 'pull_request' || github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: [self-hosted, gpu]
    timeout-minutes: 90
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
          id: gpu
          runtime: container
          gpus: all
          providers: cpu,cuda,tensorrt
          install: pip install -r requirements.txt
          env: HF_TOKEN
        env:
          HF_TOKEN: ${{ secrets.HF_TOKEN }} # zizmor: ignore[secrets-outside-env]

  # Make this one the required check: GitHub counts a skipped job as passed.
  verdict:
    name: ONNX parity on GPU
    needs: parity
    if: ${{ always() }}
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - if: ${{ needs.parity.result != 'success' }}
        run: |
          echo "::error::The GPU check did not pass. It does not run for a fork: push those commits to a branch here."
          exit 1
