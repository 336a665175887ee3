"""Exports every STEP file given, and has MuJoCo compile and step each model.

usage: compile.py [--max-pieces N] FILE...   with $AGENTSURFACE naming the binary
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import mujoco  # type: ignore[import-untyped]


def check(file: Path, options: list[str]) -> dict[str, Any] | None:
    """The export's answer, or None after a line that says what failed."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "part.xml")
        command = [os.environ["AGENTSURFACE"], "export", str(file), str(out), "--json", *options]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        try:
            if done.returncode:
                raise ValueError(done.stderr)
            answer, model = json.loads(done.stdout), mujoco.MjModel.from_xml_path(str(out))
            mujoco.mj_step(model, mujoco.MjData(model))
            if abs(model.body("part").mass[0] - answer["mass"]) > 1e-9 * answer["mass"]:
                raise ValueError("MuJoCo finds another mass")
        except ValueError as error:
            print(f"{file.name}: {error}", flush=True)
            return None
    if answer["coarsened"] and not options:
        print(f"{file.name}: coarsened to {answer['deviation']:.3f} mm in {answer['pieces']} pieces", flush=True)
    return dict(answer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--max-pieces")
    parser.add_argument("files", type=Path, nargs="+")
    args = parser.parse_args()
    options = ["--max-pieces", args.max_pieces] if args.max_pieces else []
    with ThreadPoolExecutor(2) as pool:
        answers = [answer for answer in pool.map(lambda file: check(file, options), args.files) if answer]
    pieces = sorted(answer["pieces"] for answer in answers) or [0]
    within = sum(answer["deviation"] <= 0.05 for answer in answers)
    print(
        f"{len(answers)}/{len(args.files)} compile, {within} within 0.05 mm, median {pieces[len(pieces) // 2]} pieces"
    )
    sys.exit(len(answers) != len(args.files))


if __name__ == "__main__":
    main()
