"""The analysed words that a segmenter learns from."""

import unicodedata
from collections.abc import Container
from pathlib import Path

from semcomp.errors import UserError
from semcomp.io.files import read_lines, suffix_of
from semcomp_platform.data.sources.catalog import catalog, find_folder
from semcomp_platform.data.sources.directory import existing


def morphology_files(choice: str) -> list[Path]:
    """The files that a recipe's `morphology` means: one, those of a folder, or `auto` for SIGMORPHON's."""
    source = find_folder("morphology") if choice == "auto" else existing(choice, "the recipe's morphology")
    if source is None:
        return list(catalog()["morphology"].fetch("give analysed words with --set morphology=PATH").values())
    if source.is_file():
        return [source]
    if files := sorted(
        file for file in source.iterdir() if suffix_of(file) in (".tsv", ".txt") and file.name[0] != "."
    ):
        return files
    raise UserError(f"{source} holds no .tsv or .txt file; give morphology a file of words and their morphemes.")


def read_analyses(files: list[Path], hidden: Container[str] = ()) -> dict[str, list[str]]:
    """Each line is a word, a tab, and its morphemes between spaces, as in `unkind<tab>un @@kind`; `@@` is optional."""
    analyses = {}
    for file in files:
        for number, line in enumerate(read_lines(file, remedy="save it as UTF-8"), 1):
            cells = unicodedata.normalize("NFC", line).split("\t")
            word, morphemes, *_ = [cell.strip().strip('"').lower() for cell in cells] + [""]
            if line.strip() and not (word and (parts := morphemes.replace("@@", " ").split())):
                raise UserError(f"{file}, line {number}, is not a word, a tab and its morphemes; mend it.")
            if word and word not in hidden:
                analyses[word] = parts
    if not any(len(parts) > 1 for parts in analyses.values()):
        raise UserError(f"{files[0]} has no word of several morphemes; put spaces between them.")
    return analyses
