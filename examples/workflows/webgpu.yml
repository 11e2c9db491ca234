# Real fp16 kernels on GitHub's own runners, which have no GPU: WebGPU on Mesa's software adapter. OpenVINO runs too.
name: ONNX parity on WebGPU and OpenVINO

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
    name: ONNX parity on WebGPU
    runs-on: ubuntu-latest
    timeout-minutes: 60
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
      - uses: mamba-org/setup-micromamba@d7c9bd84e824b79d2af72a2d4196c7f4300d3476 # v3.0.0
        with:
          init-shell: none
      - name: Install a software adapter
        run: |
          micromamba create --yes --quiet --prefix "$RUNNER_TEMP/vulkan" --channel conda-forge mesa-lavapipe libvulkan-loader
          ln -s "$RUNNER_TEMP/vulkan/lib/libvulkan.so.1" "$(python3 -c 'import sys; print(sys.prefix)')/lib/"
      - uses: org/onnx-parity-action@v1 # zizmor: ignore[unpinned-uses]
        with:
          id: webgpu
          providers: cpu,emulated,webgpu,openvino
          install: pip install -r requirements.txt
