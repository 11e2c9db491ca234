"""Shows the comment for a real regression, with no GPU and no GitHub: python examples/demo.py

It copies the segmentation example into a temporary git repository, commits a harmless-looking change, and checks that
commit against the one before it.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLE = Path(__file__).with_name("segmentation")
# In fp32 the model copes with the larger values. In fp16 their squares pass 65504 and overflow.
BEFORE, AFTER = "self.stem(image / 255)", "self.stem(image)"
CHANGE = "Drop the input scaling: the first normalisation absorbs it"


def git(repository, *arguments):
    """Runs git untouched by the user's own settings, such as hooks and signing."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    identity = ["-c", "user.name=demo", "-c", "user.email=demo@example.invalid"]
    subprocess.run(["git", "--no-pager", *identity, *arguments], cwd=repository, env=env, check=True)


def make_pull_request(repository):
    shutil.copytree(EXAMPLE, repository, ignore=shutil.ignore_patterns("__pycache__", "parity-report"))
    git(repository, "init", "--quiet", "--initial-branch=main")
    git(repository, "add", ".")
    git(repository, "commit", "--quiet", "--message=Add a U-Net")
    git(repository, "switch", "--quiet", "--create", "no-scaling")
    model = repository / "unet.py"
    model.write_text(model.read_text().replace(BEFORE, AFTER))
    git(repository, "commit", "--quiet", "--all", f"--message={CHANGE}")
    git(repository, "show", "--format=The pull request: %s")


def main():
    with tempfile.TemporaryDirectory() as folder:
        repository = Path(folder, "repository")
        make_pull_request(repository)
        check = ["check", "--base", "main", "--providers", "cpu,emulated", "--no-cache"]
        print("\n$ onnx-parity", *check, flush=True)
        # Inside a workflow, the demo's regression must not reach that job's summary or annotations.
        env = {name: value for name, value in os.environ.items() if not name.startswith("GITHUB_")}
        done = subprocess.run([sys.executable, "-m", "parity", *check], cwd=repository, env=env)
        comment = repository / "parity-report" / "comment.md"
        if done.returncode != 1 or not comment.exists():
            sys.exit(f"The check should have reported a regression, but it ended with exit code {done.returncode}.")
        print("\nThe pull request would get this comment:\n")
        print(comment.read_text(encoding="utf-8"))


if __name__ == "__main__":
    main()
