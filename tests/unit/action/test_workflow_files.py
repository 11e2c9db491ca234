"""action.yml, the project's workflows, and those that users copy."""

import re
import shutil
import subprocess

import yaml

from tests.support.tools import ROOT, program

WORKFLOWS = sorted([*ROOT.glob("examples/workflows/*.yml"), *ROOT.glob(".github/workflows/*.yml")])
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step.get("id"): step for step in ACTION["runs"]["steps"]}


def lint(*command, cwd=ROOT):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_actionlint_is_clean_and_the_examples_use_real_inputs(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / ".github/workflows").mkdir(parents=True)
    for name in ("action.yml", ".github/actionlint.yaml"):
        shutil.copy(ROOT / name, tmp_path / name)
    for index, path in enumerate(WORKFLOWS):
        local = path.read_text().replace("org/onnx-parity-action@v1", "./")
        (tmp_path / f".github/workflows/{index}-{path.name}").write_text(local)
    lint(program("actionlint"), f"-shellcheck={program('shellcheck')}", cwd=tmp_path)


def test_zizmor_is_clean():
    lint(program("zizmor"), "--offline", "--strict-collection", "action.yml", "enterprise/action.yml", *WORKFLOWS)


def test_the_scripts_pass_shellcheck():
    lint(
        program("shellcheck"),
        "scripts/install-tools",
        "scripts/install-vulkan",
        "scripts/check-image",
        "scripts/prove-gpu",
    )


def test_every_input_reaches_the_launcher_and_none_a_shell():
    mapped = {f"INPUT_{name.upper().replace('-', '_')}": f"${{{{ inputs.{name} }}}}" for name in ACTION["inputs"]}
    assert {name: value for name, value in STEPS["prepare"]["env"].items() if name.startswith("INPUT_")} == mapped
    assert not any("${{" in step.get("run", "") for step in STEPS.values())


def test_the_measuring_step_has_no_token():
    assert [name for name, step in STEPS.items() if re.search(r"\.token|secrets", str(step))] == ["prepare", "publish"]


def test_the_docs_link_every_example():
    page = (ROOT / "docs/workflows.md").read_text()
    assert [path.name for path in ROOT.glob("examples/workflows/*") if f"workflows/{path.name}" not in page] == []


def test_enterprise_server_has_an_action_that_fetches_no_other():
    steps = yaml.safe_load((ROOT / "enterprise/action.yml").read_text())["runs"]["steps"]
    assert [step.get("id") for step in steps] == ["prepare", "measure", "publish", None]
    assert all("/../entrypoint.py" in step["run"] for step in steps)


def test_the_examples_jobs_can_be_told_apart_as_required_checks():
    jobs = (
        job for path in ROOT.glob("examples/workflows/*") for job in yaml.safe_load(path.read_text())["jobs"].values()
    )
    names = [job["name"] for job in jobs]
    assert len(set(names)) == len(names)
