"""The parsers against exhaustive search and their equations, and their scorer against EVALB's own results."""

import itertools
import random
from collections import Counter
from functools import cache
from math import exp

import numpy as np
import pytest
import torch

from semcomp import UserError
from semcomp.metrics.evalb import COLLINS, Evalb
from semcomp.models.parsing.counts import ROOT, GrammarConfig, count_rules
from semcomp.models.parsing.grammar import GLUE_COST, LONGEST, TreebankGrammar
from semcomp.registry import ENCODERS
from semcomp.sentences import Sentences
from semcomp.structure.parses import joined, read_parse
from semcomp.structure.trees import Forest
from support.samples import SHARED_DATA
from support.treebank import sample_trees

PARSES = [read_parse(text) for text in sample_trees()]
EVALB = SHARED_DATA / "treebank" / "evalb"


def random_brackets(chance, words):
    """Few labels, so that a grammar of these is very ambiguous."""
    if words == 1:
        text = f"({chance.choice('PQ')} {chance.choice('abc')})"
    else:
        cuts = [0, *sorted(chance.sample(range(1, words), min(chance.choice([1, 1, 2, 3]), words - 1))), words]
        text = (
            f"({chance.choice('AB')} {' '.join(random_brackets(chance, b - a) for a, b in itertools.pairwise(cuts))})"
        )
    return f"({chance.choice('AB')} {text})" if chance.random() < 0.15 else text


def test_a_parse_is_written_as_it_was_read():
    chance = random.Random(0)
    for text in [*(random_brackets(chance, size % 9 + 1) for size in range(60)), "( (A (P a)) (B (P -LRB-) (Q b)))"]:
        assert read_parse(text).written() == text
    parse = read_parse("(ROOT (S (NP-SBJ-1 (-NONE- *)) (VP=2 (VB Go) (PRT (RP on)) (-LRB- -LRB-))))")
    assert parse.written() == "(S (VP (VB Go) (PRT (RP on)) (-LRB- -LRB-)))"
    assert parse.kinds() == ["VB", "PRT", "-LRB-", "@VP", "S"]
    assert joined([parse] * 3).written() == f"( {' '.join([parse.written()] * 3)})"
    with pytest.raises(UserError, match="'dog' without a tag"):
        read_parse("(NP (DT the) dog)")


@pytest.mark.skipif(not EVALB.is_dir(), reason="needs EVALB's sample in $SEMCOMP_DATA/treebank/evalb")
def test_the_scorer_gives_evalbs_counts_for_each_sentence_of_its_sample():
    scorer = Evalb(COLLINS.ignored - {"."}, {"TT": "T"}, {"This": "this"})
    golds, saids, report = ((EVALB / f"sample.{kind}").read_text().splitlines() for kind in ("gld", "tst", "rsl"))
    matches = []
    for gold, said, line in zip(golds, saids, report[3:27], strict=True):
        match = scorer.compare(read_parse(gold), read_parse(f"({said})")) if said.strip() else None
        status, counts = line.split()[2], [int(line.split()[column]) for column in (5, 6, 7, 9, 10)]
        assert match == (tuple(counts) if status == "0" else None)
        matches += [match] if match else []
    matched, gold, said, *_ = np.sum(matches, axis=0)
    assert (round(100 * matched / gold, 2), round(100 * matched / said, 2)) == (87.76, 90.53)


def test_punctuation_is_in_no_span_and_repeated_brackets_match_once():
    gold = read_parse("(S (NP (NN a) (, ,)) (VP (VB b) (PRT (RP c))) (X (. .)))")
    said = read_parse("(S (NP (NP (NN a))) (VP (, ,) (VB b) (ADVP (RB c))) (. .))")
    assert COLLINS.compare(gold, said) == (4, 4, 5, 3, 2)
    mistagged = said._replace(tags=["NN", "NN", "VB", "RB", "."])
    assert COLLINS.compare(gold, mistagged) is None
    assert COLLINS.compare(gold, mistagged, by_gold_tags=True) == (4, 4, 5, 3, 2)


def test_rules_have_their_parents_and_remember_siblings():
    parse = read_parse("(S (NP (DT a) (JJ b) (JJ c) (NN d)) (VP (VB e)))")
    rules = {key[1:] for key in count_rules([parse], GrammarConfig(tag_parents=False)) if key[0] == "binary"}
    assert rules == {
        ("S\t", "NP\tS", "VP\tS"),
        ("NP\tS", "DT\t", "@NP\tS\tDT"),
        ("@NP\tS\tDT", "JJ\t", "@NP\tS\tJJ"),
        ("@NP\tS\tJJ", "JJ\t", "NN\t"),
    }
    counts = count_rules([parse], GrammarConfig(parents=2, siblings=2))
    assert counts["binary", "@NP\tS\tJJ DT", "JJ\tNP", "NN\tNP"] == counts["unary", "VP\tS", "VB\tVP", "VP"] == 1


def every_derivation(counts, grammar, tokens):
    """Each tree's probability, from the counts themselves and by plain recursion."""
    totals, words = Counter(), np.exp(grammar.lexicon(tokens).astype(float))
    for (kind, parent, _, _), count in counts.items():
        totals[kind, parent] += count

    def rules(kind, parent):
        return [(*key[2:], count / totals[key[:2]]) for key, count in counts.items() if key[:2] == (kind, parent)]

    @cache
    def top(symbol, start, stop):
        return [
            ("".join(f"({label} " for label in chain.split()) + text + ")" * len(chain.split()), p * q)
            for below, chain, p in rules("unary", symbol)
            for text, q in bottom(below, start, stop)
        ]

    def bottom(symbol, start, stop):
        if stop - start == 1:
            p = words[start, grammar.ids[symbol]]
            return [(f"({symbol.split()[0]} {tokens[start]})", p)] if p else []
        return [
            (f"{a} {b}", p * q * r)
            for left, right, p in rules("binary", symbol)
            for split in range(start + 1, stop)
            for (a, q), (b, r) in itertools.product(top(left, start, split), top(right, split, stop))
        ]

    return top(ROOT, 0, len(tokens))


@pytest.mark.parametrize(("parents", "siblings"), [(0, 0), (1, 1), (2, 2)])
def test_k_best_cky_equals_exhaustive_enumeration(parents, siblings):
    chance, most = random.Random(parents), 0
    parses = [read_parse(random_brackets(chance, size % 5 + 1)) for size in range(25)]
    grammar = TreebankGrammar(counts := count_rules(parses, GrammarConfig(parents=parents, siblings=siblings)))
    for size in (1, 2, 3, 3, 4)[: 4 + bool(parents)]:
        every = dict(every_derivation(counts, grammar, tokens := chance.choices("abcz", k=size)))
        found, most = grammar.candidates(tokens, 150), max(most, len(every))
        np.testing.assert_allclose(np.exp(found.scores), sorted(every.values(), reverse=True)[:150], rtol=1e-4)
        trees = {found[index].written(): exp(score) for index, score in enumerate(found.scores)}
        assert len(trees) == len(found.scores) and trees == pytest.approx({tree: every[tree] for tree in trees}, 1e-4)
    assert most > 50


def test_unknown_words_are_tagged_by_their_class():
    words = {"VBG": "walking sitting eating", "NNP": "Anna Paris Oslo", "CD": "12 7.5 300", "NNS": "cats dogs hats"}
    parses = [read_parse(f"(S (DT a) ({tag} {word}))") for tag in words for word in words[tag].split()]
    grammar = TreebankGrammar(count_rules(parses, GrammarConfig()))
    assert [grammar.candidates(["a", word])[0].tags[1] for word in ("glorping", "Zed", "41", "wugs")] == list(words)


def test_every_sentence_gets_a_tree():
    grammar = TreebankGrammar(count_rules(PARSES, GrammarConfig()))
    for tokens in (["."], ["the"] * 7, ["(", "\ud800", "é"], PARSES[0].tokens * 30):
        found = grammar.candidates(tokens, 3)
        assert read_parse(found[0].written()).tokens == tokens and found.scores[0] < -GLUE_COST
    assert len(tokens) > 2 * LONGEST


def test_a_candidates_errors_are_those_that_the_scorer_counts():
    chance = random.Random(1)
    parses = [read_parse(random_brackets(chance, size % 6 + 1)) for size in range(40)]
    grammar = TreebankGrammar(count_rules(parses, GrammarConfig()))
    for gold in parses[:6]:
        found = grammar.candidates(gold.tokens, 40)
        matches = [COLLINS.compare(gold, found[index]) for index in range(len(found.scores))]
        assert found.errors(gold).tolist() == [one.gold + one.said - 2 * one.matched for one in matches]


def built(name, shake=0.5, **settings):
    torch.manual_seed(0)
    encoder = ENCODERS.build({"name": name, "size": 6, **settings}, 5)
    encoder.fit(PARSES)
    with torch.no_grad():
        for weight in encoder.parameters():
            weight += shake * torch.randn_like(weight)
    sentences = Sentences.of([one.tokens for one in PARSES[:8]], Forest.of([one.tree for one in PARSES[:8]]))
    words = torch.randn(len(sentences.words), 5)
    w = {key: value.numpy().astype(float) for key, value in encoder.state_dict().items()}
    leaves = np.tanh(words.numpy() @ w["cell.from_word.weight"].T + w["cell.from_word.bias"])
    return encoder.eval(), words, sentences, w, dict(zip(sentences.words, leaves, strict=True))


def test_the_matrices_start_as_the_mean_of_the_children():
    matrices = built("cvg", shake=0)[3]["cell.matrices"]
    noise = matrices - np.hstack([np.eye(6) / 2, np.eye(6) / 2, np.zeros((6, 1))])
    assert len(matrices) > 5 and 0 < np.abs(noise).max() < 0.011
    assert len(built("cvg", tied=True)[3]["cell.matrices"]) == 1


@pytest.mark.parametrize("tied", [False, True])
def test_the_cvg_follows_its_equations(tied):
    encoder, words, sentences, w, leaves = built("cvg", tied=tied)

    def run(parse):
        vectors, score, kinds = [], 0.0, parse.kinds()
        for left, right, (start, _) in zip(*parse.tree, parse.spans(), strict=True):
            if left < 0:
                vectors.append(leaves[parse.tokens[start]])
                continue
            pair = kinds[left], kinds[right]
            own = 1 + encoder.pairs.index(pair) if pair in encoder.pairs else 0
            vectors.append(np.tanh(w["cell.matrices"][own] @ np.hstack([vectors[left], vectors[right], 1])))
            score += w["cell.scorers"][own] @ vectors[-1]
        return vectors, score

    def scores(found):
        return np.array([run(found[index])[1] + prior for index, prior in enumerate(found.scores)])

    chosen, loss = [], 0.0
    for gold in PARSES[:8]:
        found = encoder.grammar.candidates(gold.tokens, 200)
        chosen.append(found[scores(found).argmax()])
        own, errors = scores(held := encoder.held_out(gold.tokens)), held.errors(gold)
        loss += (own + 0.7 * (errors - errors.min())).max() - own[errors == errors.min()].max()
    assert [one.parse for one in encoder.parse(words, sentences)] == chosen
    nodes = np.concatenate([run(parse)[0] for parse in chosen])
    np.testing.assert_allclose(encoder(words, sentences).nodes.detach(), nodes, atol=1e-5)
    assert loss > 0 and encoder.loss(words, sentences, PARSES[:8], 0.7).item() == pytest.approx(loss, 1e-4)


def test_training_candidates_come_from_a_grammar_that_never_saw_the_sentence():
    odd = read_parse("(ODD (DT the) (NN film) (NN film))")
    encoder = ENCODERS.build("cvg", 5)
    encoder.fit([*PARSES, odd, odd])
    assert encoder.grammar.candidates(odd.tokens)[0] == odd
    assert "ODD" not in encoder.held_out(odd.tokens).grammar.kinds


def test_the_greedy_network_follows_its_equations():
    encoder, words, sentences, w, leaves = built("greedy-rvnn")

    def parent(a, b):
        return np.tanh(w["cell.from_children.weight"] @ np.hstack([a, b]) + w["cell.from_children.bias"])

    def search(tokens, bonus):
        phrases, spans, total = [(leaves[word], i, i + 1) for i, word in enumerate(tokens)], set(), 0.0
        while len(phrases) > 1:
            options = [(parent(a[0], b[0]), a[1], b[2]) for a, b in itertools.pairwise(phrases)]
            scores = [w["scorer.weight"][0] @ vector + bonus(tuple(span)) for vector, *span in options]
            phrases[best : best + 2] = [options[best := int(np.argmax(scores))]]
            spans.add(options[best][1:])
            total += scores[best]
        return spans, total

    loss = 0.0
    for gold, found in zip(PARSES[:8], encoder.parse(words, sentences), strict=True):
        assert {(a, b) for a, b in found.parse.spans() if b - a > 1} == search(gold.tokens, lambda _: 0)[0]
        vectors, score, tags = [], 0.0, iter(gold.tags)
        for left, right, (start, _), chain in zip(*gold.tree, gold.spans(), gold.categories, strict=True):
            vectors.append(leaves[gold.tokens[start]] if left < 0 else parent(vectors[left], vectors[right]))
            score += (left >= 0) * w["scorer.weight"][0] @ vectors[-1]
            odds = np.exp(w["output.weight"] @ vectors[-1] + w["output.bias"])
            rivals = sum(own for own, (_, tag) in zip(odds, encoder.labels, strict=True) if bool(tag) == (left < 0))
            loss -= np.log(odds[encoder.labels.index((chain, next(tags) if left < 0 else ""))] / rivals)
        loss += max(0, search(gold.tokens, lambda span, gold=gold: 0.7 * (span not in gold.spans()))[1] - score)
    assert encoder.loss(words, sentences, PARSES[:8], 0.7).item() == pytest.approx(loss, 1e-4)


def test_the_greedy_network_in_context_follows_its_equations():
    encoder, words, sentences, w, _ = built("greedy-rvnn", context=2, loss="joins")
    vectors, loss = dict(zip(sentences.words, words.numpy(), strict=True)), 0.0

    def node(tokens, start, stop, *children):
        def at(*places):
            return np.hstack([vectors[tokens[i]] if 0 <= i < len(tokens) else np.zeros(5) for i in places])

        around = w["sides.0.weight"] @ at(start - 1, start - 2) + w["sides.1.weight"] @ at(stop, stop + 1)
        name, x = ("from_children", np.hstack(children)) if children else ("from_word", at(start))
        total = w[f"cell.{name}.weight"] @ x + w[f"cell.{name}.bias"] + (around[6:] if children else around[:6])
        return np.tanh(total), start, stop

    def join(tokens, a, b):
        return node(tokens, a[1], b[2], a[0], b[0])

    def score(phrase):
        return (w["scorer.weight"] @ phrase[0] + w["scorer.bias"])[0]

    for gold, found in zip(PARSES[:8], encoder.parse(words, sentences), strict=True):
        phrases, spans = [node(gold.tokens, i, i + 1) for i in range(len(gold.tokens))], set()
        while len(phrases) > 1:
            options = [join(gold.tokens, *pair) for pair in itertools.pairwise(phrases)]
            phrases[best : best + 2] = [options[best := int(np.argmax(list(map(score, options))))]]
            spans.add(options[best][1:])
        assert {(a, b) for a, b in found.parse.spans() if b - a > 1} == spans

        nodes, tags = [], iter(gold.tags)
        for left, right, span, chain in zip(*gold.tree, gold.spans(), gold.categories, strict=True):
            nodes.append(node(gold.tokens, *span) if left < 0 else join(gold.tokens, nodes[left], nodes[right]))
            odds = np.exp(w["output.weight"] @ nodes[-1][0] + w["output.bias"])
            rivals = sum(own for own, (_, tag) in zip(odds, encoder.labels, strict=True) if bool(tag) == (left < 0))
            loss -= np.log(odds[encoder.labels.index((chain, next(tags) if left < 0 else ""))] / rivals)
        for (i, a), (j, b) in itertools.product(enumerate(nodes), repeat=2):
            if a[2] == b[1]:
                siblings = (i, j) in zip(*gold.tree, strict=True)
                loss += np.logaddexp(0, score(join(gold.tokens, a, b)) * (-1 if siblings else 1))
    assert encoder.loss(words, sentences, PARSES[:8], 0.7).item() == pytest.approx(loss, 1e-4)
