"""Builds the fabric and the unikernel with the element classes of a user's crate."""

import json
import os
import platform
import shutil
import subprocess
import tomllib
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from clicknet.errors import LabError
from clicknet.topology.files import input_error

_ENGINE = "clicknet-click"
_LIBRARIES = {"click": "clickos/click", "elements": "elements"}
_REGISTRY = """
fn registry() -> click::Registry {
    let mut registry = elements::registry();
    registry.add(own::CLASSES);
    registry
}
"""
_FABRIC = "fn main() -> std::process::ExitCode {\n    fabric::main(&registry())\n}\n"
_IMAGE = "#![no_std]\n#![no_main]\n\nminios::image!(registry);\n"


class _Crate(NamedTuple):
    name: str
    folder: Path
    target: Path
    # The clicknet sources that it depends on, and their repository if that is how it names them.
    sources: Path
    repository: str | None


def build(folder: str, debug: bool, has_image: bool) -> dict[str, str]:
    """Returns the environment variables that make clicknet use what was built."""
    crate = _examine(Path(folder))
    home = crate.target / "clicknet" / crate.name
    _write_workspace(crate, home)
    programs = [("CLICKNETD", "clicknetd", "dev" if debug else "release")]
    if has_image and platform.machine() == "x86_64":
        programs.append(("CLICKNET_IMAGE", "clicknet-minios", "guest"))
    built = {}
    for variable, package, profile in programs:
        command = [
            "build",
            "--package",
            f"own-{package}",
            "--profile",
            profile,
            f"--target-dir={crate.target}",
        ]
        messages = _cargo(*command, "--message-format=json-render-diagnostics", cwd=home)
        if messages is None:
            hint = "; a unikernel needs a `#![no_std]` crate" if profile == "guest" else ""
            raise input_error(folder, 0, f"cargo could not build {package} with this crate{hint}")
        (path,) = filter(None, (json.loads(line).get("executable") for line in messages.splitlines()))
        # By way of a new file, since a lab may be running the old one.
        os.replace(shutil.copy2(path, home / f"{package}.new"), home / package)
        built[variable] = str(home / package)
    return built


def _cargo(*arguments: str, cwd: Path) -> str | None:
    """Cargo's output, or None after it has explained a failure."""
    # Rustup's comes first, as in scripts/setup, since a distribution's is often too old.
    usual = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"), "bin")
    cargo = shutil.which("cargo", path=usual) or shutil.which("cargo")
    if cargo is None:
        raise LabError("building elements needs Rust's cargo; see https://rustup.rs")
    ended = subprocess.run([cargo, *arguments], cwd=cwd, stdout=subprocess.PIPE, encoding="utf-8")
    return ended.stdout if ended.returncode == 0 else None


def _examine(folder: Path) -> _Crate:
    manifest = folder / "Cargo.toml"
    fault = partial(input_error, str(manifest), 0)
    if not manifest.is_file():
        raise fault("there is no such file; give the folder of a Rust crate")
    output = _cargo("metadata", "--format-version=1", cwd=folder)
    if output is None:
        raise fault("cargo cannot use it")
    metadata = json.loads(output)
    packages = {package["id"]: package for package in metadata["packages"]}
    own = packages.get(metadata["resolve"]["root"])
    engine = next((package for package in packages.values() if package["name"] == _ENGINE), None)
    if own is None or not any("lib" in target["kind"] for target in own["targets"]):
        raise fault("it is not that of a library crate")
    if engine is None:
        raise fault(f"the crate does not depend on {_ENGINE}; see docs/own-element.md")
    source = engine["source"]
    repository = source and source.removeprefix("git+").split("#")[0].split("?")[0]
    sources = Path(engine["manifest_path"]).parents[2]
    return _Crate(own["name"], folder.resolve(), Path(metadata["target_directory"]), sources, repository)


def _write_workspace(crate: _Crate, home: Path) -> None:
    """Two programs like clicknet's own, with its settings and the same versions of its libraries."""
    settings = tomllib.loads((crate.sources / "Cargo.toml").read_text(encoding="utf-8"))
    # Cargo's own `dev` is the one for a debugger.
    profiles = {name: profile for name, profile in settings["profile"].items() if name != "dev"}

    def dependency(name: str, folder: str) -> dict[str, str]:
        return {"package": f"clicknet-{name}", "path": str(crate.sources / folder)}

    shared = {name: dependency(name, folder) for name, folder in _LIBRARIES.items()}
    workspace = {"workspace": {"resolver": "3", "members": ["fabric", "minios"]}, "profile": profiles}
    if crate.repository:
        patches = {library["package"]: {"path": library["path"]} for library in shared.values()}
        workspace["patch"] = {crate.repository: patches}
    files = {"Cargo.toml": _toml(workspace)}
    shared["own"] = {"package": crate.name, "path": str(crate.folder)}
    for host, program, main, features in (
        ("fabric", "clicknetd", _FABRIC, []),
        ("minios", "clicknet-minios", _IMAGE, ["image"]),
    ):
        package = {"name": f"own-{program}", "edition": "2024"}
        dependencies = shared | {host: dependency(host, f"clickos/{host}") | {"features": features}}
        files[f"{host}/Cargo.toml"] = _toml({"package": package, "dependencies": dependencies})
        files[f"{host}/src/main.rs"] = main + _REGISTRY
    for name in ("minios/build.rs", "minios/image.ld"):
        files[name] = (crate.sources / "clickos" / name).read_text(encoding="utf-8")
    # Cargo adds the crate's own dependencies to the copy, so what was copied is kept beside it.
    files["Cargo.lock.original"] = (crate.sources / "Cargo.lock").read_text(encoding="utf-8")
    changed = [name for name, text in files.items() if _update(home / name, text)]
    if "Cargo.lock.original" in changed:
        shutil.copyfile(home / "Cargo.lock.original", home / "Cargo.lock")


def _update(path: Path, text: str) -> bool:
    """Leaves a file that is right alone, so that cargo does not build it again."""
    if path.exists() and path.read_text(encoding="utf-8") == text:
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return True


def _toml(table: dict[str, Any], within: str = "") -> str:
    """As dotted keys. JSON's strings, numbers and lists are TOML's too."""
    lines = []
    for key, value in table.items():
        path = within + json.dumps(key, ensure_ascii=False)
        is_table = isinstance(value, dict)
        lines.append(
            _toml(value, path + ".") if is_table else f"{path} = {json.dumps(value, ensure_ascii=False)}\n"
        )
    return "".join(lines)
