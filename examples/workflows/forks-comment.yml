# The second of two workflows for pull requests from forks. It can write, so it checks nothing out and runs nothing
# from the artifact: report.json is validated and rendered afresh. It takes effect once it is on the default branch.
name: ONNX parity comment

on: # zizmor: ignore[dangerous-triggers]
  workflow_run:
    workflows: [ONNX parity check]
    types: [completed]

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.event.workflow_run.head_repository.id }}-${{ github.event.workflow_run.head_branch }}

jobs:
  comment:
    name: ONNX parity comment
    if: ${{ github.event.workflow_run.event == 'pull_request' && contains(fromJSON('["success", "failure"]'), github.event.workflow_run.conclusion) }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      actions: read # for the other run's artifact
      pull-requests: write # for the comment
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: onnx-parity-report
          path: ${{ runner.temp }}/untrusted
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - uses: org/onnx-parity-action@v1 # zizmor: ignore[unpinned-uses]
        with:
          mode: comment
          reports: ${{ runner.temp }}/untrusted/report.json
