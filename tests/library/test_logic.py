"""Montague semantics: reduction, the fragment, both file formats, the limits and the command."""

import json
import random
import re
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest
from typer.testing import CliRunner

from semcomp import UserError
from semcomp.logic import FRAGMENT, PETS, interpret, read_grammar, read_world
from semcomp.logic.limits import MAX_STEPS, Budget
from semcomp.logic.notation import Line
from semcomp.logic.reduction import reduced
from semcomp.logic.terms import App, Bind, walk, written
from semcomp.logic.types import TypeChecker
from semcomp_jobs.cli import app

MANUAL = (Path(__file__).parents[2] / "docs/research/logic.md").read_text(encoding="utf-8")
GRAMMAR = """format_version: 1
S : t
NP : e
VP : e -> t
Vt : <e, <e, t>>
S -> NP VP : VP(NP)
VP -> Vt NP : Vt(NP)
NP -> "cats" : cats
NP -> "milk" : milk
Vt -> "like" : \\y x.like(x, y)
"""
MODEL = """format_version: 1
entities: [cats, milk]
predicates:
  like: [[cats, milk]]
"""


@pytest.fixture
def saved(tmp_path):
    def save(name, text):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


@pytest.fixture
def read(saved):
    def readings(sentence="cats like milk", grammar=GRAMMAR, model=MODEL):
        found = interpret(sentence, read_grammar(saved("own.grammar", grammar)), read_world(saved("own.yaml", model)))
        return [(one.formula, one.true) for one in found]

    return readings


def english(sentence):
    return [(one.formula, one.true) for one in interpret(sentence, read_grammar(), read_world())]


def normal(text):
    return reduced(Line(text).term(), Budget(MAX_STEPS, "Too many steps."))


@pytest.mark.parametrize(
    ("term", "result"),
    [
        ("(λx.∀y.like(x, y))(y)", "∀x.like(y, x)"),
        ("(λx.∀y.R(x, y, z, z1))(y)", "∀x.R(y, x, z, z1)"),
        ("λy.(λx y.like(x, y))(y)", "λy.λx.like(y, x)"),
        ("∀x.(λP.∃x.P(x))(λy.like(x, y))", "∀x.∃y.like(x, y)"),
        ("(λx.λx.cat(x))(tom)", "λx.cat(x)"),
        ("(λP.∀x.P(x))(R(x, y, z))", "∀x1.R(x, y, z, x1)"),
    ],
)
def test_a_binder_is_renamed_where_it_would_capture(term, result):
    assert written(normal(term)) == result


def drawn(draw, kind, bound, depth):
    """A random term of the type, written both in our notation and in Python, whose own scoping is the reference.

    All variables and the free constants share three names, so shadowing and chances of capture are everywhere.
    """
    name = draw.choice("xyz")
    variables = [one for one in bound if bound[one] == kind]
    if depth > 0 and draw.random() < 0.4:
        takes = draw.choice(["e", "e", "t", ("e", "t"), (("e", "t"), "t")])
        function, argument = drawn(draw, (takes, kind), bound, depth - 1), drawn(draw, takes, bound, depth - 1)
        return tuple(f"({head})({rest})" for head, rest in zip(function, argument, strict=True))
    functions = [one for one in bound if bound[one][1:] == (kind,)]
    if depth >= 0 and functions and draw.random() < 0.6:
        head = draw.choice(functions)
        return tuple(f"{head}({rest})" for rest in drawn(draw, bound[head][0], bound, depth - 1))
    if kind == "e" or (variables and draw.random() < 0.3):
        return (draw.choice(variables or ["c"]),) * 2
    if kind != "t":
        ours, python = drawn(draw, kind[1], bound | {name: kind[0]}, depth - 1)
        return f"(λ{name}.{ours})", f"(lambda {name}: {python})"
    if depth <= 0:
        first, second = (drawn(draw, "e", bound, -1)[0] for _ in range(2))
        return f"R({first}, {second})", f"R({first}, {second})"
    if draw.random() < 0.5:
        symbol, function = draw.choice([("∀", "all"), ("∃", "any")])
        ours, python = drawn(draw, "t", bound | {name: "e"}, depth - 1)
        return f"({symbol}{name}.{ours})", f"{function}({python} for {name} in range(3))"
    left, right = (drawn(draw, "t", bound, depth - 1) for _ in range(2))
    symbol, operator = draw.choice([("∧", "and"), ("∨", "or"), ("→", "<="), ("↔", "=="), ("∧ ¬", "and not")])
    return f"({left[0]} {symbol} {right[0]})", f"({left[1]} {operator} {right[1]})"


def test_reduction_keeps_the_truth_that_python_gives_the_unreduced_term(read):
    draw, seen, reducible = random.Random(0), set(), 0
    for _ in range(400):
        ours, python = drawn(draw, "t", dict.fromkeys("xyz", "e"), 6)
        pairs = [list(pair) for pair in product(range(3), repeat=2) if draw.random() < 0.5]
        names = {"x": 0, "y": 1, "z": 2, "c": draw.randrange(3)}
        expected = eval(python, names | {"R": lambda *pair, pairs=pairs: list(pair) in pairs})
        model = json.dumps({"format_version": 1, "entities": [0, 1, 2], "names": names, "predicates": {"R": pairs}})
        [(formula, true)] = read("it", f'format_version: 1\nS : t\nS -> "it" : {ours}', model)
        assert true == expected, ours
        assert "λ" not in formula and Line(formula).term() == normal(ours)
        seen.add(true)
        reducible += any(isinstance(one, App) and isinstance(one.function, Bind) for one, _ in walk(Line(ours).term()))
    assert seen == {True, False} and reducible > 300


def test_reduction_keeps_a_functions_type_and_prints_it_readably():
    draw = random.Random(1)
    for _ in range(200):
        term = normal(drawn(draw, (("e", "t"), ("e", "t")), dict.fromkeys("xyz", "e"), 6)[0])
        TypeChecker().check(term, Line("(e -> t) -> e -> t").type())
        assert Line(written(term)).term() == term


@pytest.mark.parametrize(
    ("sentence", "readings"),
    [
        ("Cats like milk", {"like(cats, milk)": True}),
        ("  MILK likes\tcats. ", {"like(milk, cats)": False}),
        ("Dogs don’t like milk!", {"¬like(dogs, milk)": True}),
        ("No black cat barks", {"¬∃x.((black(x) ∧ cat(x)) ∧ bark(x))": True}),
        ("The mouse is happy", {"∃x.((∀y.(mouse(y) ↔ (y = x))) ∧ happy(x))": True}),
        ("The cat purrs", {"∃x.((∀y.(cat(y) ↔ (y = x))) ∧ purr(x))": False}),
        ("If Tom barks, Tom is a dog", {"bark(tom) → dog(tom)": True}),
        ("Tom and Felix and Rex sleep", {"sleep(tom) ∧ (sleep(felix) ∧ sleep(rex))": False}),
        (
            "Every cat likes a dog",
            {"∀x.(cat(x) → ∃y.(dog(y) ∧ like(x, y)))": True, "∃x.(dog(x) ∧ ∀y.(cat(y) → like(y, x)))": False},
        ),
        (
            "Tom does not like a dog",
            {"∃x.(dog(x) ∧ ¬like(tom, x))": True, "¬∃x.(dog(x) ∧ like(tom, x))": False},
        ),
        (
            "Tom sleeps and Rex barks or Felix purrs",
            {"sleep(tom) ∧ (bark(rex) ∨ purr(felix))": False, "(sleep(tom) ∧ bark(rex)) ∨ purr(felix)": True},
        ),
        (
            "Tom sees a mouse near Rex",
            {
                "∃x.((mouse(x) ∧ near(x, rex)) ∧ see(tom, x))": True,
                "∃x.(mouse(x) ∧ (see(tom, x) ∧ near(tom, rex)))": False,
                "(∃x.(mouse(x) ∧ see(tom, x))) ∧ near(tom, rex)": False,
            },
        ),
        (
            "Every cat near a dog sleeps",
            {
                "∃x.(dog(x) ∧ ∀y.((cat(y) ∧ near(y, x)) → sleep(y)))": True,
                "∀x.((cat(x) ∧ ∃y.(dog(y) ∧ near(x, y))) → sleep(x))": True,
            },
        ),
        (
            "A dog that chases every cat barks",
            {"∃x.((dog(x) ∧ ∀y.(cat(y) → chase(x, y))) ∧ bark(x))": False},
        ),
    ],
)
def test_the_fragment_gives_each_reading_once(sentence, readings):
    assert english(sentence) == list(readings.items())


def test_the_shipped_model_has_every_constant_of_the_fragment():
    assert read_grammar().constants.keys() <= read_world().lines.keys()


def test_truth_is_the_models(read):
    assert read() == [("like(cats, milk)", True)]
    assert read(model=MODEL.replace("[[cats, milk]]", "[[milk, cats]]")) == [("like(cats, milk)", False)]
    assert read(model=MODEL.replace("[[cats, milk]]", "[]")) == [("like(cats, milk)", False)]


def test_readings_that_differ_in_their_variables_names_are_one(read):
    rules = 'S -> "so" : all x.like(x, x)\nS -> "so" : all z.like(z, z)\nS -> "so" : exists z.like(z, milk)'
    assert read("so", GRAMMAR + rules) == [("∀x.like(x, x)", False), ("∃z.like(z, milk)", True)]


def test_the_manuals_examples_hold(read):
    grammar, model, shown = (re.search(f"```{kind}\n(.*?)```", MANUAL, re.S)[1] for kind in ("text", "yaml", "console"))
    assert read("Every cat likes milk", grammar, model) == [("∀x.(cat(x) → like(x, milk))", True)]
    assert read("so", grammar + 'S -> "so" : ~rain & kitty = felix', model) == [("¬rain ∧ (kitty = felix)", True)]
    assert command("Cats like milk").stdout == shown.split("\n", 1)[1]
    rows = re.findall(r"^\| ([A-Z][a-z ]+) \| (`[∀¬(].*`) \|$", MANUAL, re.M)
    assert len(rows) == 3
    for sentence, formulas in rows:
        assert ", ".join(f"`{formula}`" for formula, _ in english(sentence)) == formulas


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n").replace(": ", ":\xa0"),
        lambda text: "\n# mine\n" + text.replace("\n", "  \n\n").rstrip(),
        lambda text: text.replace("format_version", "Format_Version").replace('"cats"', "“CATS”"),
        lambda text: text.replace("entities", "Entities").replace("->", "→").replace('"', "'"),
    ],
)
def test_files_as_people_save_them(read, change):
    assert read(grammar=change(GRAMMAR), model=change(MODEL)) == [("like(cats, milk)", True)]


def test_yamls_special_words_are_names(read):
    model = "format_version: 1\nentities: [no, off, null, 007, 7]\npredicates:\n  on: [[no, 007]]\n"
    grammar = 'format_version: 1\nS : t\nS -> "so" : on(no, 007) & ~on(off, 007) & ~on(no, 7) & ~on(null, 7)'
    assert [true for _, true in read("so", grammar, model)] == [True]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("S -> NP VP : NP(VP)", r"type clash: NP is of type e where \? → \? is needed"),
        ("S -> Vt NP : Vt(NP)", r"type clash: Vt\(NP\) is of type e → t where t is needed"),
        ("S -> VP1 VP2 : VP1(VP2)", "type clash: VP2 is of type e → t where e is needed"),
        ('VP -> "naps" : λx.like(x)', "type clash"),
        ('S -> "so" : (λx.x(x))(λx.x(x))', "type clash"),
        ('S -> "so" : ∀P.P(cats)', "type clash"),
        ("NP -> VP : store(VP)", r"type clash: VP is of type e → t where \(e → t\) → t"),
        ('VP -> "so" : store(λP.P(cats))', "store gives e"),
        ('VP -> "once" VP : former(VP)', "uses former at type .* no model can hold"),
        ("S -> Np VP : VP(Np)", "'Np', which has no type; write 'NP'"),
        ("NP -> dogs : dogs", "quote it"),
        ("S -> VP : VP(NP)", "NP in its term but not on the right"),
        ("S -> S S : S", "number them"),
        ("S -> NP VP | VP NP : VP(NP)", "different categories"),
        ("S -> : rain", "a category or a quoted word should come"),
        ('S -> "" : rain', "empty quotes"),
        ('S -> "so"', "ends where ':' and the rule's term"),
        ('S -> "so" : like(cats, milk', r"ends where '\)'"),
        ('S -> "so" : rain snow', "has 'snow' where the end of the line"),
        ("NP : t", "for the second time"),
        ("N2 : t", "ends in a digit"),
        ("scope: NP", "does not end in t"),
        ("S -> A : A\nA : t", "needs the category A"),
        ("S -> S : ¬S", "cycle S -> S"),
        ("S -> A : A\nA -> S : S\nA : t", "cycle S -> A -> S"),
        ('S -> "so" : ' + "(" * 5000 + "rain" + ")" * 5000, "over 100 deep"),
        ('S -> "so" : f' + "(cats)" * 5000, "over 100 deep"),
        ('S -> "so" : ' + "(λx f.f(x, x))(" * 30 + "cats" + ")" * 30, "over 100 arrows"),
    ],
    ids=lambda value: value[:30],
)
def test_a_grammars_mistake_names_its_line(read, lines, message):
    with pytest.raises(UserError, match=rf"own\.grammar, line 11, .*({message})"):
        read(grammar=GRAMMAR + lines)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("]]\n", "]]\n  like: []", "line 5, gives 'like' again, after line 4"),
        ("]]\n", "]]\nPredicates: {}", "line 5, has predicates for the second time"),
        ("[cats, milk]\n", "[cats, milk, cats]\n", "line 2, gives 'cats' again"),
        ("predicates", "relations", "line 3, has the key 'relations'"),
        ("[[cats, milk]]", "[[Cats, milk]]", "line 4, has no entity 'Cats'; write 'cats'"),
        ("[[cats, milk]]", "[[cats, milk], cats]", "line 4, has a row"),
        ("[[cats, milk]]", "[[[cats]]]", "line 4, has a list"),
        ("[[cats, milk]]", "", "line 4, has no list"),
        ("[[cats, milk]]", "[cats, milk]", "line 4, has a type clash: like is a 1-place predicate .* e → e → t"),
        ("[[cats, milk]]", "[&a [cats, milk], *a]", "line 4, .*aliases"),
        ("[[cats, milk]]", "[" * 1000, "is not YAML"),
        ("  like", "\tlike", "line 4, is not YAML"),
        ("like", "likes", "has no predicate 'like'; write 'likes'"),
        ("milk", "tea", "has no entity 'milk'"),
        ("[cats, milk]\n", "[]\n", "has no entities"),
    ],
    ids=lambda value: value[:30],
)
def test_a_models_mistake_names_its_place(read, old, new, message):
    with pytest.raises(UserError, match=rf"own\.yaml,? {message}"):
        read(model=MODEL.replace(old, new))


@pytest.mark.parametrize(("part", "text"), [("grammar", GRAMMAR), ("model", MODEL)], ids=["grammar", "model"])
def test_both_formats_check_their_version_size_and_encoding(read, part, text):
    for changed, message in [
        (text.replace(": 1", ": 2") + "later: !", "format version 2"),
        (text.split("\n", 1)[1], "start it with the line 'format_version: 1'"),
        ("", "does not give its version"),
        (text + "#\n" * 200_000, "over 262,144 characters"),
        (text.encode("utf-16"), "save it as UTF-8"),
    ]:
        with pytest.raises(UserError, match=message):
            read(**{part: changed})


@pytest.mark.parametrize(
    ("sentence", "message"),
    [
        ("Cats lik milk", "has no word 'lik'; write 'like'"),
        ("Zebras eat milk", "has no word 'zebras' or 'eat'"),
        ("A black cat milk likes", r"\[NP a black cat\] \[NP milk\] \[Vt likes\]"),
        (" . ", "has 0 words"),
        ("big " * 39 + "cats sleep", "has 41 words"),
        ("Every cat sees a dog" + " near a cat" * 11, "over 500 readings"),
    ],
)
def test_a_sentence_is_refused_with_its_cause(sentence, message):
    with pytest.raises(UserError, match=message):
        english(sentence)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ('S -> "so" S : S & S', "over 500,000 steps"),
        ('S -> "so" S : ~~~~S', "over 100 deep"),
        ('S -> "so" S : all x.all y.S | like(x, y)', "over 2,000,000 checks on the 2 entities"),
    ],
)
@pytest.mark.slow
def test_work_that_grows_without_measure_is_refused(read, rules, message):
    with pytest.raises(UserError, match=message):
        read("so " * 30 + "cats like milk", GRAMMAR + rules)


def test_a_quantifier_with_nowhere_to_take_scope_is_named(read):
    grammar = GRAMMAR + 'NP -> "all" : store(λP.∀x.P(x))\nisland: VP\n'
    with pytest.raises(UserError, match="caught in an island"):
        read("cats like all", grammar)
    assert read("cats like all", grammar + "scope: VP") == [("∀x.like(cats, x)", False)]


def command(*arguments):
    return CliRunner().invoke(app, ["interpret", *map(str, arguments)], catch_exceptions=False)


def test_the_command_gives_json_for_the_users_own_files(saved):
    files = "--grammar", saved("own.grammar", GRAMMAR), "--model", saved("own.yaml", MODEL)
    [reading] = json.loads(command("Milk like cats", *files, "--json").stdout)["readings"]
    assert (reading["formula"], reading["true"]) == ("like(milk, cats)", False)
    phrase = reading["derivation"]["children"][1]
    assert [child["text"] for child in phrase.pop("children")] == ["like", "cats"]
    assert phrase == {
        "category": "VP",
        "type": "e → t",
        "text": "like cats",
        "rule": "Vt(NP)",
        "line": 7,
        "term": "λx.like(x, cats)",
    }


def test_the_command_spells_out_signs_that_its_output_cannot_hold():
    result = CliRunner(charset="cp1252").invoke(app, ["interpret", "Every cat likes a dog"])
    assert "true: all x.(cat(x) -> exists y.(dog(y) & like(x, y)))" in result.stdout


def test_the_command_keeps_text_as_text(saved):
    grammar = saved("own.grammar", GRAMMAR + 'NP -> "[red]\x1bc" : cats')
    assert "NP [red]\\x1bc " in command("[red]\x1bc like milk", "--grammar", grammar).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["Cats like tea"], "no word 'tea'"),
        (["Cats like milk", "--model", "absent.yaml"], "absent.yaml cannot be read"),
        (["Cats like milk", "--model", FRAGMENT], "english.grammar, line"),
        (["Cats like milk", "--grammar", PETS], "pets.yaml, line 3"),
    ],
)
def test_the_command_refuses_in_one_sentence(arguments, message):
    result = command(*arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr


def test_the_command_loads_neither_torch_nor_ray():
    script = (
        "import sys; from semcomp_jobs.cli import app; app(['interpret', 'Cats like milk'], standalone_mode=False);"
        "print(sorted({'torch', 'ray'} & sys.modules.keys()))"
    )
    lines = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.splitlines()
    assert lines[0].endswith(b"true: like(cats, milk)") and lines[-1] == b"[]"
