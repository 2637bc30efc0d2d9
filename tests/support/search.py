"""A tiny collection to search. Each subject has a plain name and a term of its own, which only the corpus can link."""

import csv
import json
import random

SUBJECTS = ["kettle", "ladder", "violin", "tractor", "lantern", "compass", "saddle", "anchor", "mirror", "barrel"]
TERMS = ["zorvak", "quilmet", "brandix", "telvorn", "muskrip", "daxolin", "fenwurt", "glimrox", "hovrant", "jaspiku"]
ACTIONS = ["clean", "repair", "store", "paint", "sell", "lift"]
_FILLERS = [
    "The work takes an hour.",
    "Ask for help if it is heavy.",
    "Keep the receipt.",
    "It is best done in spring.",
]


def documents():
    """A row for each subject and action. The documents about selling never use the subject's plain name."""
    chance, rows = random.Random(0), []
    for subject, term in zip(SUBJECTS, TERMS, strict=True):
        for action in ACTIONS:
            name = term if action == "sell" else subject
            lines = [f"This is how to {action} a {name}.", f"To {action} the {term}, take your time."]
            lines += [f"Every {name} is a {term} at heart.", *chance.sample(_FILLERS, 2)]
            row = {"id": f"{subject}-{action}", "title": f"{action.title()} a {name}", "text": " ".join(lines)}
            rows.append(row | {"query": f"Can I {action} my {subject}?"})
    return rows


def write_rows(path, rows, **columns):
    """`columns` maps each name in the file to a key of the rows."""
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows([list(columns), *([row[key] for key in columns.values()] for row in rows)])
    return path


def write_documents(path):
    return write_rows(path, documents(), id="id", title="title", text="text")


def write_handbook(folder):
    """A Markdown file for each action on the first three subjects, which are too few to adapt a model to."""
    for row in documents()[: 3 * len(ACTIONS)]:
        (file := folder / f"{row['id'].replace('-', '/')}.md").parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"# {row['title']}\n\n{row['text']}\n")
    return folder


def write_query_pairs(path):
    return write_rows(path, documents(), query="query", document="text")


def write_beir(folder):
    """Every third query is test. Its own document has the grade 2, another on its subject 1, and an unrelated one 0."""
    (folder / "qrels").mkdir(parents=True)
    rows = documents()
    corpus = [{"_id": row["id"], "title": row["title"], "text": row["text"]} for row in rows]
    queries = [{"_id": str(index), "text": row["query"]} for index, row in enumerate(rows)]
    for name, records in {"corpus": corpus, "queries": queries}.items():
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    for split in ("train", "test"):
        lines = [
            f"{index}\t{rows[other]['id']}\t{grade}\n"
            for index in range(len(rows))
            for other, grade in ((index, 2), (index ^ 1, 1), (index - 20, 0))
            if (index % 3 == 1) == (split == "test")
        ]
        (folder / f"qrels/{split}.tsv").write_text("".join(["query-id\tcorpus-id\tscore\n", *lines]))
    return folder
