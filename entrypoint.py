"""What the steps of action.yml run. It needs only the standard library: nothing is installed yet."""

import sys
from pathlib import Path

if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        print("::error::onnx-parity needs `python3` to be 3.11 or later. Add actions/setup-python before this step.")
        sys.exit(3)
    # The steps start Python with -I, which leaves this folder off the import path.
    sys.path.insert(0, str(Path(__file__).resolve().parent))
    from parity.action.steps import main

    sys.exit(main(sys.argv[1:]))
