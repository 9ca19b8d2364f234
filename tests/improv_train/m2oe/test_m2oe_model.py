import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

import improv_train as api
from improv_train.data.regions import Box, Region
from improv_train.m2oe.decoding import Continuation, Prompts, UncachedContinuation, _central, decode
from improv_train.m2oe.experts import Experts, Groups
from improv_train.m2oe.gpt2 import read_gpt2, read_tokenizer
from improv_train.m2oe.model import M2oeConfig, M2oeGpt
from improv_train.m2oe.sequence import Attribute, Episode, Pair, lay_out
from improv_train.m2oe.settings import GPT2, Task

PAPER = M2oeConfig.from_preset(api.M2OE_PRESETS["paper"], words=50_257, codes=1024)
REGION = Region("lemon", Box(0.1, 0.2, 0.3, 0.4), "a small lemon")


@pytest.fixture
def model(grammar):
    torch.manual_seed(0)
    return M2oeGpt(M2oeConfig(api.Stack(32, 2, 2), grammar.vocabulary, 96, 8, 2, dropout=0.1)).eval()


def prompts(grammar, task, examples, count=3):
    def pair(asked):
        image, mask = torch.randint(32, (2, 36))
        return Pair(image, None if asked else mask if task is Task.SEGMENT else REGION)

    name = "" if examples else "lemon"
    batch = lay_out(
        [Episode(task, [*map(pair, [False] * examples), pair(True)], name) for _ in range(count)], grammar
    )
    return Prompts(batch.tokens, batch.positions, batch.attributes)


def test_the_paper_preset_has_the_papers_shape():
    with torch.device("meta"):
        model = M2oeGpt(PAPER)
    assert (PAPER.positions, PAPER.norm_eps) == (2060, 1e-12)
    sparse = {
        number: block.mlp.count
        for number, block in enumerate(model.blocks, 1)
        if isinstance(block.mlp, Experts)
    }
    assert sparse == dict.fromkeys([2, 4, 6, 8, 10, 12], 8)
    assert round(sum(weights.numel() for weights in model.parameters()) / 1e6) == 325


@torch.no_grad()
def test_loaded_from_the_real_gpt2_its_logits_on_text_are_those_of_transformers():
    from transformers import AutoTokenizer, GPT2LMHeadModel

    text = "Figure 3: a small café, with masks (left) and boxes (right)."
    ids = read_tokenizer(GPT2).encode(text).ids
    assert ids == AutoTokenizer.from_pretrained(GPT2)(text).input_ids
    tokens, places = torch.tensor([ids]), torch.arange(len(ids))
    attributes = torch.randint(1, 256, tokens.shape)  # however it is routed
    ours, _ = read_gpt2(GPT2, PAPER).eval()(tokens, places[None], attributes, places)
    theirs = GPT2LMHeadModel.from_pretrained(GPT2)(tokens).logits[0]
    torch.testing.assert_close(ours[:, : len(PAPER.vocabulary.words)], theirs, atol=1e-3, rtol=0)


def test_the_sparse_layer_does_a_quarter_of_the_work_of_all_experts_for_the_same_result():
    torch.manual_seed(0)
    layer, x = Experts(16, count=8, per_token=2), torch.randn(2, 50, 16, requires_grad=True)
    attributes, results, flops = torch.randint(1, 6, (2, 50)) * 37, [], []
    for run in layer, layer.run_all:
        route = layer.route(Groups.of(attributes))
        with FlopCounterMode(display=False) as counter:
            output = run(x, route)
        flops.append(counter.get_total_flops())
        results.append([output, *torch.autograd.grad(output.square().sum(), [x, *layer.parameters()])])
    assert len({frozenset(chosen) for chosen in route.experts}) > 1
    assert flops[1] == 4 * flops[0]
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


def test_the_balance_loss_spreads_tokens_over_the_experts_and_ignores_padding():
    torch.manual_seed(0)
    layer, attributes = Experts(4, count=8, per_token=2), torch.arange(1, 256)[None]
    groups, optimizer = Groups.of(attributes), torch.optim.Adam(layer.gate.parameters(), 0.01)
    padded = Groups.of(torch.nn.functional.pad(attributes, (0, 99)))
    torch.testing.assert_close(layer.route(padded).imbalance, layer.route(groups).imbalance)

    def busiest():
        return torch.tensor(layer.route(groups).experts).flatten().bincount().max() / (2 * 255)

    before = busiest()
    for step in range(100):
        optimizer.param_groups[0]["lr"] = 0.003 * (1 - step / 100)
        optimizer.zero_grad()
        layer.route(groups).imbalance.backward()
        optimizer.step()
    assert busiest() < 0.18 < before


def test_attributes_tell_tasks_and_parts_apart(grammar):
    masks, captions = (prompts(grammar, task, 1).attributes[0] for task in (Task.SEGMENT, Task.CAPTION))
    assert not set(masks.tolist()) & set(captions.tolist())
    assert [bool(bits & Attribute.IS_OUTPUT) for bits in masks.tolist()] == [False] * 37 + [True] * 38 + [
        False
    ] * 37 + [True]


@pytest.mark.parametrize("task", [Task.SEGMENT, Task.CAPTION])
@pytest.mark.parametrize("examples", [0, 3])
def test_cached_batched_decoding_gives_the_tokens_of_uncached_single_decoding(model, grammar, task, examples):
    asked, distances = prompts(grammar, task, examples), 1 - torch.eye(32)
    for weights in model.matrices():  # or it would repeat one token whatever the prompt
        weights.data *= 5
    batched = decode(model, grammar, task, asked, distances)
    assert len({tuple(answer.tokens) for answer in batched}) > 1
    for row, answer in enumerate(batched):
        alone = Prompts(*(part[row : row + 1] for part in asked))
        assert decode(model, grammar, task, alone, distances, cached=False)[0].tokens == answer.tokens


@pytest.mark.parametrize("shared", [1, 2, 3])
@torch.no_grad()
def test_examples_that_a_batch_shares_are_read_once(model, grammar, shared):
    asked, read = prompts(grammar, Task.SEGMENT, examples=3), []
    asked.tokens[:, : 75 * shared] = asked.tokens[0, : 75 * shared]
    plain = UncachedContinuation(model, asked)
    model.token_embed.register_forward_hook(lambda _, tokens, __: read.append(tokens[0].numel()))
    cached = Continuation(model, asked)
    assert sum(read) == asked.tokens.numel() - 2 * 75 * shared
    for _ in range(2):
        torch.testing.assert_close(cached.states, plain.states, atol=1e-5, rtol=1e-5)
        for each in cached, plain:
            each.append(asked.tokens[:, -2])


@torch.no_grad()
def test_decoding_sees_what_training_saw(model, grammar):
    image, mask = torch.randint(32, (2, 36))
    whole, prompt = (
        lay_out([Episode(Task.SEGMENT, [Pair(image, output)], "lemon")], grammar) for output in (mask, None)
    )
    start = prompt.tokens.shape[1]
    trained = model.states(whole.tokens, whole.positions, model.route(whole.attributes))
    for kind in Continuation, UncachedContinuation:
        continuation = kind(model, Prompts(prompt.tokens, prompt.positions, prompt.attributes))
        for place in range(start, start + 35):
            continuation.append(whole.tokens[:, place])
            torch.testing.assert_close(continuation.states, trained[:, place], atol=1e-5, rtol=1e-5)


def test_many_similar_codes_outvote_one_likelier_code():
    vectors = torch.tensor([[0.0], [0.9], [1.0], [1.1]])
    odds = torch.tensor([[0.4, 0.2, 0.2, 0.2], [0.7, 0.1, 0.1, 0.1]])
    assert _central(odds.log(), torch.cdist(vectors, vectors)).tolist() == [1, 0]


def test_flops_are_those_of_the_matrix_products(model, grammar):
    asked = prompts(grammar, Task.SEGMENT, 1)
    sequences, length = asked.tokens.shape
    with FlopCounterMode(display=False) as counter:
        model(*asked, torch.arange(50))
    counts = counter.get_flop_counts()["Global"]
    linear = counts[torch.ops.aten.addmm] + counts[torch.ops.aten.mm]
    attention = 2 * sequences * length**2 * 32 * 2
    assert model.config.training_flops(sequences, length, 50) == pytest.approx(
        3 * (linear + attention), rel=0.01
    )
