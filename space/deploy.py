"""Assemble the Space and upload it: python -m space.deploy USER/NAME"""

import argparse
import shutil
import sys
from importlib.metadata import distribution, version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from packaging.requirements import Requirement

import zoo
from zoo.errors import InputError
from zoo.store.hub import upload

HERE = Path(__file__).parent
# As app.py, which an installed package lacks.
APP = """from space.ui import build, launch

demo = build()

if __name__ == "__main__":
    launch(demo)
"""
# Only these travel, so that nothing that merely lies in the checkout is published.
CONTENT = {
    Path(zoo.__file__).parent: ("**/*.py", "weights/*.md", "weights/*/*"),
    HERE: ("**/*.py", "page/**/*.js", "page/**/*.css", "examples/*"),
}
# Spaces adds gradio[oauth,mcp], which caps pydantic; its own version of spaces; and on ZeroGPU, a cap on torch.
SET_BY_SPACES = ("pydantic", "spaces", "torch")


def assemble(folder: Path) -> None:
    """A folder that starts with `pip install -r requirements.txt && python app.py`."""
    if folder.is_file() or any(folder.glob("*")):
        raise InputError(f"{folder} exists; choose another folder")
    for package, patterns in CONTENT.items():
        for file in (file for pattern in patterns for file in package.glob(pattern) if not file.name.startswith(".")):
            (target := folder / file.relative_to(package.parent)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
    files = {
        "app.py": APP,
        "README.md": (HERE / "README.md").read_text(encoding="utf-8").format(gradio=version("gradio")),
        "requirements.txt": "".join(f"{line}\n" for line in requirements()),
    }
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")


def requirements() -> list[str]:
    """Pinned to the installed versions, but for those in which Spaces has a say."""
    needed = [Requirement(line) for line in distribution("face-zoo").requires or ()]
    return [
        f"{item.name}{item.specifier}" if item.name in SET_BY_SPACES else f"{item.name}=={version(item.name)}"
        for item in needed
        if item.marker is None or item.marker.evaluate({"extra": "space"})
    ]


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m space.deploy", description=__doc__)
    where = parser.add_mutually_exclusive_group(required=True)
    where.add_argument("repo", nargs="?", help="the Space, as user/name")
    where.add_argument("--folder", type=Path, help="only assemble it, in this new folder")
    parser.add_argument("--public", action="store_true", help="let anyone see it (default: private)")
    parser.add_argument("--zero-gpu", action="store_true", help="create it on ZeroGPU (default: a basic CPU)")
    args = parser.parse_args(arguments)
    try:
        with TemporaryDirectory() as scratch:
            assemble(folder := args.folder or Path(scratch))
            kind: dict[str, Any] = {
                "repo_type": "space",
                "space_sdk": "gradio",
                "space_hardware": "zero-a10g" if args.zero_gpu else None,
            }
            print(upload(folder, args.repo, not args.public, **kind) if args.repo else f"Wrote {folder}.")
    except InputError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
