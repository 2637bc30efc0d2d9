"""Writes the generated pages of this folder from the source. `make reference` runs it."""

from pathlib import Path

from generator import commands, python_api, routes, settings

_NOTE = "This page is generated from the source by `make reference`. To change it, change the source."
_PAGES = {
    "commands.md": ("Commands", commands.blocks),
    "settings.md": ("Settings", settings.blocks),
    "http.md": ("HTTP routes", routes.blocks),
    "python.md": ("Python API", python_api.blocks),
}


def pages() -> dict[Path, str]:
    return {
        Path(__file__).with_name(name): "\n\n".join([f"# {title}", _NOTE, *filter(None, blocks())]) + "\n"
        for name, (title, blocks) in _PAGES.items()
    }


if __name__ == "__main__":
    for file, text in pages().items():
        file.write_text(text, encoding="utf-8", newline="\n")
