from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from improv_train.data.regions import Box, Region
from improv_train.m2oe.settings import Task
from improv_train.m2oe.vocabulary import Mark, Vocabulary

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
edges = st.lists(st.floats(0, 1), min_size=2, max_size=2).map(sorted)
boxes = st.builds(lambda x, y: Box(x[0], y[0], x[1], y[1]), edges, edges)
texts = st.text(st.characters(codec="utf-8"), max_size=60)


def test_both_vocabularies_have_the_papers_size():
    assert [Vocabulary(50_257, 1024, tags).size for tags in (False, True)] == [51_290, 52_295]


@seeded
@given(st.text("abc é", max_size=5), boxes, texts)
def test_a_region_that_fits_is_read_as_written(grammar, name, box, caption):
    roomy = replace(grammar, length=400)
    read = roomy.read(Task.CAPTION, roomy.write(Task.CAPTION, Region(name, box, caption)))
    assert (read.category, read.caption) == (" ".join(name.split()), " ".join(caption.split()))
    assert read.box == pytest.approx(box, abs=0.00051)


@seeded
@given(texts, boxes, texts, st.sampled_from([Task.CAPTION, Task.FIGURE]))
def test_a_region_of_any_length_is_cut_to_one_that_parses(grammar, name, box, caption, task):
    tokens = grammar.write(task, Region(name, box, caption))
    assert len(tokens) <= grammar.length
    assert (grammar.read(task, tokens).box is None) == (task is Task.FIGURE)


@seeded
@given(st.randoms(use_true_random=True), st.sampled_from(Task), st.booleans(), st.floats(0, 1))
def test_every_walk_through_the_rules_is_an_answer(grammar, random, task, tags, ending):
    grammar = replace(grammar, vocabulary=replace(grammar.vocabulary, tags=tags))
    rules, tokens = grammar.rules(task), []
    choice = next(rules)
    try:
        while True:
            tokens.append(
                choice.end if choice.end and random.random() < ending else random.choice(choice.span)
            )
            choice = rules.send(tokens[-1])
    except StopIteration as end:
        answer = end.value
    assert len(tokens) <= grammar.length
    assert max(tokens) < grammar.vocabulary.size
    if task is Task.SEGMENT:
        assert len(answer) == grammar.length
        assert set(answer) <= set(range(32))
    elif task is Task.CAPTION and tags:
        assert 0 <= answer.box.left <= answer.box.right <= 1
        assert 0 <= answer.box.top <= answer.box.bottom <= 1
    else:
        assert answer.box is None


@seeded
@given(st.data())
def test_a_damaged_answer_is_refused(grammar, data):
    tokens = grammar.write(Task.CAPTION, Region("lemon", Box(0.1, 0.2, 0.3, 0.4), "a small lemon"))
    place = data.draw(st.integers(0, len(tokens) - 1))
    code = data.draw(st.sampled_from(grammar.vocabulary.codes))
    for damaged, cause in [
        (tokens[:place], "cut short"),
        ([*tokens[:place], code, *tokens[place + 1 :]], f"token {place + 1} "),
        ([*tokens, grammar.vocabulary[Mark.PAD]], "goes on"),
    ]:
        with pytest.raises(ValueError, match=cause):
            grammar.read(Task.CAPTION, damaged)
