"""Texts for `dedupe`, each with the row that it is a copy of."""

TEXTS, MARKS = map(
    list,
    zip(
        ("The dog chased the cat.", None),
        ("The cat was chased by the dog.", 1),
        ("The cat chased the dog.", None),
        ("The dog was chased by the cat.", 3),
        ("The dog did not chase the cat.", None),
        (None, None),
        ("the cat was chased by the dog", 1),
        ("This toy is safe for children.", None),
        ("This toy is unsafe for children.", None),
        ("The warehouse shipped order 1234.", None),
        ("The warehouse shipped order 1243.", None),
        ("Order 1243 was shipped by the warehouse.", 11),
        ("Move my money from savings to checking.", None),
        ("Move my money from checking to savings.", None),
        ("Der Hund beißt den Mann im Garten.", None),
        ("Den Hund beißt der Mann im Garten.", None),
        ("der hund beißt den mann im garten", 15),
        (" ", None),
        ("👍", None),
        ("👎", None),
        ("👍", 19),
        strict=True,
    ),
)
