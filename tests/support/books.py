"""Synthetic books. Each sentence begins with the animal that the one before it ended with."""

import random
import textwrap

ANIMALS = ["cat", "dog", "owl", "fox", "hen", "eel"]
VERBS = ["saw", "chased", "fed"]
TAILS = ["", " in the warm film", " with good music", " but not the dull plot"]


def story(seed, count):
    chance, animal, sentences = random.Random(seed), "cat", []
    for _ in range(count):
        sentences.append(
            f"The {animal} {chance.choice(VERBS)} a {(animal := chance.choice(ANIMALS))}{chance.choice(TAILS)}."
        )
    return sentences


def wrapped(sentences):
    paragraphs = (" ".join(sentences[start : start + 5]) for start in range(0, len(sentences), 5))
    return "\n\n".join(textwrap.fill(paragraph, 60) for paragraph in paragraphs) + "\n"


def write_books(folder, books=5, sentences=30):
    folder.mkdir(parents=True, exist_ok=True)
    for book in range(books):
        (folder / f"{book}.txt").write_text(wrapped(story(book, sentences)))
    return folder
