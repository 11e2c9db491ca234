# Labels stale issues that were reported as resolved. Started by hand, it only lists what it would do.
name: Triage

on:
  schedule:
    - cron: "23 4 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: ${{ github.workflow }}

jobs:
  triage:
    name: Label resolved issues
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      issues: write # for the label
      pull-requests: read # to see which merged ones fix an issue
    steps:
      - uses: org/onnx-parity-action@v1 # zizmor: ignore[unpinned-uses]
        with:
          mode: triage
          days: 30
          except-labels: pinned,security
          dry-run: ${{ github.event_name == 'workflow_dispatch' }}
