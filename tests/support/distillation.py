"""Sentences, a WordNet and a teacher for a student, all tiny."""

import random
from itertools import product

from support.transformer import save_transformer

ANTONYMS = [("good", "bad"), ("warm", "cool"), ("funny", "dull"), ("wise", "unwise"), ("long", "short"), ("new", "old")]
ANTONYMS += [("early", "late"), ("clean", "dirty"), ("thick", "thin"), ("rich", "poor"), ("loud", "soft")]
NOUNS = ["film", "movie", "plot", "cast", "music", "story"]


def write_sentences(path, count=160):
    forms = ["The {0} is {2}.", "The {0} isn't {2} in the {1}.", "In the {1}, the {0} and {1} were very {2}."]
    every = list(product(forms, NOUNS, NOUNS[:3], sum(ANTONYMS, ())))
    path.write_text("".join(form.format(*words) + "\n" for form, *words in random.Random(0).sample(every, count)))
    return path


def write_antonyms(folder):
    """In WordNet's format."""
    folder.mkdir(exist_ok=True)
    words = sum(ANTONYMS, ())
    data = {
        "adj": [
            f'{i} 00 a 01 {word} 0 001 ! {i ^ 1} a 0101 | being {word}; "it is {word}"' for i, word in enumerate(words)
        ],
        "noun": ["  1 A notice.", "7 10 n 02 film 0 movie 0 000 | moving pictures"],
    }
    index = {
        "adj": [f"{word} a 1 0 1 0 {i}" for i, word in enumerate(words)],
        "noun": ["film n 1 0 1 0 7", "movie n 1 0 1 0 7"],
    }
    for (name, lines), part in product({"data": data, "index": index}.items(), ("noun", "verb", "adj", "adv")):
        (folder / f"{name}.{part}").write_text("".join(line + "\n" for line in lines.get(part, ())))
    return folder


def teaching_settings(folder):
    save_transformer(folder / "teacher")
    return [f"teacher={folder / 'teacher'}", f"task.wordnet={write_antonyms(folder / 'wordnet')}"]
