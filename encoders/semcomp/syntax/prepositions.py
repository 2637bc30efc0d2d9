"""What English prepositions of place and time have to do with each other."""

_ALIKE = [
    ("next to", "beside", "near", "close to", "alongside"),
    ("on", "on top of", "upon", "atop"),
    ("under", "beneath", "underneath", "below"),
    ("above", "over"),
    ("in", "inside", "within"),
]
SYNONYMS = {word: [other for other in group if other != word] for group in _ALIKE for word in group}
SYMMETRIC = frozenset([*_ALIKE[0], "opposite", "across from", "away from"])

_CONVERSE = [("in front of", "behind"), ("above", "below"), ("on top of", "under"), ("over", "beneath")]
CONVERSES = {word: word for word in SYMMETRIC} | dict(_CONVERSE) | {second: first for first, second in _CONVERSE}
CONVERSES |= {"underneath": "on top of", "atop": "beneath"}
"""If a is P b, then b is CONVERSES[P] a."""

_OPPOSED = [*_CONVERSE, ("on", "under"), ("in", "outside"), ("inside", "outside"), ("before", "after"), ("to", "from")]
_OPPOSED += [("near", "far from"), ("next to", "away from"), ("into", "out of"), ("up", "down"), ("for", "against")]
OPPOSITES = {second: first for first, second in _OPPOSED} | dict(_OPPOSED)
