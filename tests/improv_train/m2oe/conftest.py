import pytest

from improv_train.m2oe.grammar import TEMPLATE, Grammar
from improv_train.m2oe.vocabulary import Vocabulary, learn_tokenizer
from proofs.scenes import KINDS


@pytest.fixture(scope="session")
def grammar():
    tokenizer = learn_tokenizer(
        [*TEMPLATE, " a small large at the top bottom left right", *(f" {name}" for name in KINDS)]
    )
    return Grammar(Vocabulary(tokenizer.get_vocab_size(), 32, tags=True), tokenizer, length=36)
