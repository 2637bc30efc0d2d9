"""`semcomp prepare books` on ten copies of $SEMCOMP_DATA/books, beside one. Prints JSON.

python benchmarks/books.py
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

from commands import measured


def main() -> None:
    results = {}
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            for copy in range(copies):
                (own := Path(folder, "books", str(copy))).mkdir(parents=True)
                for book in Path(os.environ["SEMCOMP_DATA"], "books").iterdir():
                    shutil.copyfile(book, own / book.name)
            result, costs = measured(
                "prepare", "books", "--source", Path(folder, "books"), "--out", Path(folder, "out")
            )
        results[copies] = {"sentences": sum(result["rows"].values()), **costs}
    ratios = {key: round(results[10][key] / results[1][key], 2) for key in results[1]}
    print(json.dumps({"one": results[1], "ten": results[10], "ratios": ratios}))


if __name__ == "__main__":
    main()
