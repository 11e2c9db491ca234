# action.yml without its nested actions. scripts/generate_reference.py writes it.
name: ONNX parity
description: Checks on each pull request that PyTorch models give the same numbers in ONNX, and says why when they do not.
branding:
  icon: check-square
  color: blue
inputs:
  mode:
    description: '`check` measures and comments. `merge` joins shards and comments. `comment` posts an existing report. `triage` labels resolved issues.'
    default: check
  token:
    description: Fetches the base, comments and labels. The repository's code never gets it.
    default: ${{ github.token }}
  working-directory:
    description: The folder in the workspace where the commands run.
    default: .
  config:
    description: The config file. By default `onnx-parity.yml`, here or in `.github/`.
  base:
    description: The revision to compare with, or `none`. By default it comes from the event.
  models:
    description: Check only these models, separated by commas or lines.
  providers:
    description: Replaces the config's providers, such as `cpu,cuda`.
  precisions:
    description: Replaces the config's precisions, such as `fp32,fp16`.
  fail-on:
    description: '`regression`, `failure` or `never`. By default `regression` with a base, else `failure`.'
  allow-missing:
    description: Do not fail for a provider that cannot run on this runner.
    default: 'false'
  shard:
    description: '`I/N`: check one share of the models. A shard does not comment; `mode: merge` does.'
  args:
    description: More flags for `onnx-parity check`, such as `--keep-graphs --no-cache`.
  runtime:
    description: '`container`, `host` (the job''s own Python) or `auto`.'
    default: auto
  install:
    description: Shell commands that install the repository's dependencies, such as `pip install -r requirements.txt`.
  python:
    description: The interpreter or environment to check with. By default, the one that the job or `install` made.
  gpus:
    description: '`auto` uses what there is. `all`, or devices such as `0,1`, fail where there is no GPU. `none` uses none.'
    default: auto
  env:
    description: Names of variables to pass into the container, such as `HF_TOKEN`.
  cache-dir:
    description: Where caches outlive the job. By default `~/.cache/onnx-parity`.
  github-cache:
    description: Keep the default branch's results in GitHub's cache. `auto` does so on GitHub's own runners.
    default: auto
  engine:
    description: '`docker`, `podman`, or `auto` for the first of them that works.'
    default: auto
  image:
    description: An image to run instead of building one. It needs `python3` 3.11 or later, `git` and `bash`.
  build-args:
    description: Arguments of the Dockerfile, one `NAME=value` a line.
  container-options:
    description: More options for `docker run` or `podman run`, such as `--memory 32g`.
  comment:
    description: '`always`, `never`, or `on-change`, which starts a comment only when there is news.'
    default: always
  review:
    description: Also comment on a culprit's line where it is in the diff.
    default: 'true'
  accept-label:
    description: On a pull request, this label lets its failures through. Empty for none.
    default: parity-accepted
  id:
    description: Names this check's comment and artifact. Jobs, and the legs of a matrix, have their own comments without it.
  leg:
    description: Leave it out. It tells the legs of a matrix apart.
    default: ${{ toJSON(matrix) }}
  leg-index:
    description: Leave it out. It is the leg's place in its matrix.
    default: ${{ strategy.job-index }}
  artifact:
    description: Upload the report's folder, and link it from the comment.
    default: 'true'
  reports:
    description: 'For `merge` and `comment`: paths or globs of `report.json`, one a line.'
  days:
    description: 'For `triage`: days with no person active before an issue is labelled.'
    default: '30'
  label:
    description: 'For `triage`: the label.'
    default: reported-resolved
  label-comment:
    description: 'For `triage`: also leave one comment that links the evidence.'
    default: 'false'
  dry-run:
    description: 'For `triage`: list what would change, and change nothing.'
    default: 'false'
  only-labels:
    description: 'For `triage`: look only at issues with one of these labels. `*` means any.'
  except-labels:
    description: 'For `triage`: leave out issues with one of these labels.'
  only-milestones:
    description: 'For `triage`: look only at issues in one of these milestones.'
  except-milestones:
    description: 'For `triage`: leave out issues in one of these milestones.'
  only-assignees:
    description: 'For `triage`: look only at issues assigned to one of these people.'
  except-assignees:
    description: 'For `triage`: leave out issues assigned to one of these people.'
outputs:
  verdict:
    description: '`pass` or `fail`.'
    value: ${{ steps.publish.outputs.verdict }}
  cells:
    description: How many cells the report has.
    value: ${{ steps.publish.outputs.cells }}
  passed:
    description: How many cells pass.
    value: ${{ steps.publish.outputs.passed }}
  failed:
    description: How many cells fail or could not be exported or run, old failures included.
    value: ${{ steps.publish.outputs.failed }}
  regressions:
    description: How many of those passed on the base, got worse, or are new.
    value: ${{ steps.publish.outputs.regressions }}
  report:
    description: The path of `report.json` in the whole report's folder, which lasts until the job ends.
    value: ${{ steps.publish.outputs.report }}
  comment-url:
    description: The address of the comment, if one was written.
    value: ${{ steps.publish.outputs.comment-url }}
runs:
  using: composite
  steps:
  - id: prepare
    name: Prepare
    shell: bash
    run: exec python3 -I "$GITHUB_ACTION_PATH/../entrypoint.py" prepare
    env:
      INPUT_MODE: ${{ inputs.mode }}
      INPUT_TOKEN: ${{ inputs.token }}
      INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
      INPUT_CONFIG: ${{ inputs.config }}
      INPUT_BASE: ${{ inputs.base }}
      INPUT_MODELS: ${{ inputs.models }}
      INPUT_PROVIDERS: ${{ inputs.providers }}
      INPUT_PRECISIONS: ${{ inputs.precisions }}
      INPUT_FAIL_ON: ${{ inputs.fail-on }}
      INPUT_ALLOW_MISSING: ${{ inputs.allow-missing }}
      INPUT_SHARD: ${{ inputs.shard }}
      INPUT_ARGS: ${{ inputs.args }}
      INPUT_RUNTIME: ${{ inputs.runtime }}
      INPUT_INSTALL: ${{ inputs.install }}
      INPUT_PYTHON: ${{ inputs.python }}
      INPUT_GPUS: ${{ inputs.gpus }}
      INPUT_ENV: ${{ inputs.env }}
      INPUT_CACHE_DIR: ${{ inputs.cache-dir }}
      INPUT_GITHUB_CACHE: ${{ inputs.github-cache }}
      INPUT_ENGINE: ${{ inputs.engine }}
      INPUT_IMAGE: ${{ inputs.image }}
      INPUT_BUILD_ARGS: ${{ inputs.build-args }}
      INPUT_CONTAINER_OPTIONS: ${{ inputs.container-options }}
      INPUT_COMMENT: ${{ inputs.comment }}
      INPUT_REVIEW: ${{ inputs.review }}
      INPUT_ACCEPT_LABEL: ${{ inputs.accept-label }}
      INPUT_ID: ${{ inputs.id }}
      INPUT_LEG: ${{ inputs.leg }}
      INPUT_LEG_INDEX: ${{ inputs.leg-index }}
      INPUT_ARTIFACT: ${{ inputs.artifact }}
      INPUT_REPORTS: ${{ inputs.reports }}
      INPUT_DAYS: ${{ inputs.days }}
      INPUT_LABEL: ${{ inputs.label }}
      INPUT_LABEL_COMMENT: ${{ inputs.label-comment }}
      INPUT_DRY_RUN: ${{ inputs.dry-run }}
      INPUT_ONLY_LABELS: ${{ inputs.only-labels }}
      INPUT_EXCEPT_LABELS: ${{ inputs.except-labels }}
      INPUT_ONLY_MILESTONES: ${{ inputs.only-milestones }}
      INPUT_EXCEPT_MILESTONES: ${{ inputs.except-milestones }}
      INPUT_ONLY_ASSIGNEES: ${{ inputs.only-assignees }}
      INPUT_EXCEPT_ASSIGNEES: ${{ inputs.except-assignees }}
  - id: measure
    name: Measure
    shell: bash
    run: exec python3 -I "$GITHUB_ACTION_PATH/../entrypoint.py" measure
    env:
      PARITY_STATE: ${{ steps.prepare.outputs.state }}
      GITHUB_TOKEN: ''
      GH_TOKEN: ''
  - id: publish
    name: Publish
    if: always() && steps.prepare.outcome == 'success'
    shell: bash
    run: exec python3 -I "$GITHUB_ACTION_PATH/../entrypoint.py" publish
    env:
      PARITY_STATE: ${{ steps.prepare.outputs.state }}
      PARITY_CODE: ${{ steps.measure.outputs.code }}
      GITHUB_TOKEN: ${{ inputs.token }}
  - name: Clean up
    if: always() && steps.prepare.outputs.state != ''
    shell: bash
    run: exec python3 -I "$GITHUB_ACTION_PATH/../entrypoint.py" cleanup
    env:
      PARITY_STATE: ${{ steps.prepare.outputs.state }}
