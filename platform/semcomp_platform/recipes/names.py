"""The built-in recipes' names. Shell completion lists them, so this imports nothing heavy."""

from pathlib import Path

FOLDER = Path(__file__).parent


def recipe_names() -> list[str]:
    return sorted(file.relative_to(FOLDER).with_suffix("").as_posix() for file in FOLDER.glob("*/*.yaml"))
