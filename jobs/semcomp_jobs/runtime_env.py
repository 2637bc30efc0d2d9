"""What goes with a job to the cluster: the recipe, plug-in code and variables."""

import os
import re
import shutil
import tempfile
import tomllib
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import yaml

from semcomp.errors import UserError
from semcomp.io.paths import is_uri, sizes
from semcomp_platform.recipes.loader import portable_recipe
from semcomp_platform.recipes.names import recipe_names

MAX_BYTES = 50 << 20


def environment_of(variables: Sequence[str]) -> dict[str, str]:
    """From `NAME=VALUE`, or `NAME` for the value that it has here."""
    values = {}
    for name, equals, value in (variable.partition("=") for variable in variables):
        if not name or not (equals or name in os.environ):
            raise UserError(f"The variable {name!r} is not set here; write --env NAME=VALUE.")
        values[name] = value if equals else os.environ[name]
    return values


@contextmanager
def packed(command: list[str], recipe: str | None, plugins: Sequence[Path]) -> Iterator[tuple[list[str], Path]]:
    """The command as the job runs it, and the folder that it runs in."""
    with tempfile.TemporaryDirectory(prefix="semcomp-") as name:
        folder, arguments = Path(name), list(command)
        # Ray does not send an empty folder.
        (folder / "command.yaml").write_text(yaml.safe_dump(command))
        if recipe and recipe not in recipe_names() and not is_uri(recipe):
            (folder / "recipe.yaml").write_text(yaml.safe_dump(portable_recipe(recipe)))
            arguments[arguments.index(recipe, 1)] = "recipe.yaml"
        for plugin in plugins:
            {".whl": _add_wheel, ".py": _add_module}.get(plugin.suffix, _add_project)(plugin, folder)
        yield arguments, folder


def _require_small(plugin: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise UserError(f"{plugin} has over {MAX_BYTES >> 20} MB of code; keep its data on a store, or install it.")


def _add_module(file: Path, folder: Path) -> None:
    _require_small(file, file.stat().st_size)
    if (folder / file.name).exists():
        raise UserError(f"Two plug-ins have a file {file.name}; rename one.")
    shutil.copy(file, folder)


def _add_wheel(wheel: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(wheel) as archive:
            _require_small(wheel, sum(member.file_size for member in archive.infolist()))
            archive.extractall(folder)
    except zipfile.BadZipFile:
        raise UserError(f"{wheel} is not a whole wheel; build it again.") from None


def _add_project(root: Path, folder: Path) -> None:
    """The modules of a flat or `src` layout, and the metadata that declares their entry points."""
    try:
        project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8-sig"))["project"]
        groups = {name: group for name, group in project["entry-points"].items() if name.startswith("semcomp.")}
        named = {re.split("[.:]", target)[0] for group in groups.values() for target in group.values()}
        name = re.sub(r"\W+", "_", project["name"])
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        named = set()
    if not named:
        raise UserError(
            f"{root} has no valid pyproject.toml with a name and entry points in a group such as semcomp.encoders; "
            "give --plugin the folder that has, or a wheel."
        )
    code = root / "src" if (root / "src").is_dir() else root
    modules = [
        path
        for path in code.iterdir()
        if path.suffix == ".py" or path.name in named or ((path / "__init__.py").is_file() and path.name != "tests")
    ]
    if missing := named - {module.stem for module in modules}:
        raise UserError(f"{code} has no module {min(missing)!r}, which its entry points name; give --plugin a wheel.")
    found = (file for module in modules for file in (sizes(module) if module.is_dir() else [module]))
    files = [file for file in found if not re.search(r"/(\.|__pycache__)", f"/{file.relative_to(code)}")]
    _require_small(root, sum(file.stat().st_size for file in files))
    for file in files:
        if (target := folder / file.relative_to(code)).exists():
            raise UserError(f"Two plug-ins have a file {file.relative_to(code)}; rename one.")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, target)
    (metadata := folder / f"{name}-0.dist-info").mkdir(exist_ok=True)
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 0\n")
    sections = (f"[{title}]\n" + "".join(f"{key} = {group[key]}\n" for key in group) for title, group in groups.items())
    (metadata / "entry_points.txt").write_text("".join(sections), encoding="utf-8")
