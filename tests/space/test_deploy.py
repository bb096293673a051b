"""The assembled Space. That it starts, and goes up to the Hub, is in test_install.py and test_hub.py."""

from collections import defaultdict
from importlib.metadata import PackageNotFoundError, requires, version

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from space import deploy

# What Spaces adds to the pip command that installs requirements.txt; the last only on ZeroGPU.
PLATFORM = ["gradio[oauth,mcp]", "uvicorn>=0.14.0", "websockets>=10.4", "spaces==0.51.3", "torch<=2.13.0"]


def conflicts(lines):
    """The packages of which no version suits `lines` and all that those require, as far as they are installed."""
    wanted, versions, seen = defaultdict(SpecifierSet), defaultdict(set), set()
    waiting = list(map(Requirement, lines))
    while waiting:
        name = canonicalize_name((item := waiting.pop()).name)
        wanted[name] &= item.specifier
        versions[name] |= {bound.version.removesuffix(".*") for bound in item.specifier}
        for extra in {"", *item.extras}:
            if (name, extra) in seen:
                continue
            seen.add((name, extra))
            try:
                versions[name].add(version(name))
            except PackageNotFoundError:
                continue
            needs = map(Requirement, requires(name) or ())
            waiting += [need for need in needs if not need.marker or need.marker.evaluate({"extra": extra})]
    return {name for name in wanted if wanted[name] and not any(map(wanted[name].contains, versions[name]))}


def test_the_requirements_resolve_beside_what_spaces_installs():
    assert conflicts([*deploy.requirements(), *PLATFORM]) == set()
    assert conflicts([*deploy.requirements(), *PLATFORM, "pydantic==2.14.0"]) == {"pydantic"}


def test_the_whole_page_travels(tmp_path):
    def files(folder):
        return {path.relative_to(folder) for path in (folder / "page").rglob("*.*")}

    deploy.assemble(tmp_path)
    assert files(tmp_path / "space") == files(deploy.HERE)
