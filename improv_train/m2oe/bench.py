"""`improv bench --model m2oegpt`: answers a second, and each fast path against its plain one.

Weights are random, which does not change the speed of a mask: it always has an image's tokens.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import TypeVar

import torch

from improv_train.device import best_device, device_name
from improv_train.m2oe.answering import BATCH_SIZE, Answerer
from improv_train.m2oe.decoding import decode
from improv_train.m2oe.experts import Experts, Groups
from improv_train.m2oe.grammar import TEMPLATE, Grammar
from improv_train.m2oe.model import M2oeConfig, M2oeGpt
from improv_train.m2oe.sequence import Episode, Pair
from improv_train.m2oe.settings import M2OE_PRESETS, MAX_EXAMPLES, M2oePreset, Task
from improv_train.m2oe.vocabulary import LEARNED_WORDS, learn_tokenizer
from improv_train.progress import Progress, no_progress
from improv_train.settings import LEARNED_TEXT_ENCODER
from improv_train.speed.timing import fastest_round
from improv_train.vqgan.encoder import Encoder
from improv_train.vqgan.fit import SMALL
from improv_train.vqgan.model import Vqgan, VqganConfig

GPT2_WORDS = 50_257
PUBLISHED_ANSWERS_PER_S = (2.8, 2.4, 1.9, 1.4)  # on a GPU, with 0 to 3 examples

Result = TypeVar("Result")


@dataclass(frozen=True)
class Workload:
    batch_size: int
    # Of the cache's comparison. The cache gains more on a longer answer, but the plain side takes minutes.
    compared_tokens: int
    repeats: int  # of which the fastest counts


ON_GPU = Workload(batch_size=BATCH_SIZE, compared_tokens=256, repeats=3)
ON_CPU = Workload(batch_size=4, compared_tokens=36, repeats=1)
LAYER_REPEATS = 5


@dataclass(frozen=True)
class M2oeReport:
    """Rates are of masks, from pixels to pixels, with 0 to 3 examples."""

    device: str
    threads: int
    parameters: int
    batch_size: int
    single_answers_per_s: list[float]
    batched_answers_per_s: list[float]
    shared_answers_per_s: list[float]  # of a batch with the same examples, as a folder of queries has
    compared_tokens: int
    cache_ratio: float
    cache_gives_same_tokens: bool
    sparse_ratio: float
    sparse_largest_difference: float

    def table(self) -> str:
        rows = {
            "answers/s, one at a time": self.single_answers_per_s,
            f"answers/s, {self.batch_size} at a time": self.batched_answers_per_s,
            "  with the same examples": self.shared_answers_per_s,
            "published, on a GPU": PUBLISHED_ANSWERS_PER_S,
        }
        same = "the same" if self.cache_gives_same_tokens else "OTHER"
        return "\n".join(
            [
                f"{self.parameters / 1e6:.1f} million parameters, "
                f"on {self.device} with {self.threads} threads",
                f"{'examples':26}" + "".join(f"{examples:9}" for examples in range(MAX_EXAMPLES + 1)),
                *(f"{name:26}" + "".join(f"{rate:9.3g}" for rate in rates) for name, rates in rows.items()),
                f"cache: {self.cache_ratio:.1f}x uncached decoding "
                f"over {self.compared_tokens} tokens, with {same} tokens",
                f"sparse layer: {self.sparse_ratio:.1f}x running all experts, "
                f"and within {self.sparse_largest_difference:.0e} of its output",
            ]
        )


@torch.inference_mode()
def bench_m2oe(
    preset: M2oePreset = M2OE_PRESETS["paper"],
    workload: Workload | None = None,
    *,
    progress: Progress = no_progress,
) -> M2oeReport:
    device = best_device()
    work = workload or (ON_GPU if device.type == "cuda" else ON_CPU)
    answerer = _random_answerer(preset, device, work.batch_size)
    model, steps = answerer.model, MAX_EXAMPLES + 3

    def episodes(examples: int, size: int) -> list[Episode]:
        shape = size, examples + 1, 2, 3, preset.image_px, preset.image_px
        return [
            Episode(Task.SEGMENT, [Pair(*pair) for pair in pairs], "" if examples else "class")
            for pairs in torch.randint(256, shape, dtype=torch.uint8)
        ]

    def rates(examples: int) -> list[float]:
        progress(examples + 2, steps, f"answers with {examples} examples")
        own = episodes(examples, work.batch_size)
        same = [replace(each, pairs=[*own[0].pairs[:-1], each.pairs[-1]]) for each in own]
        single, batched = rate(own[:1]), rate(own)
        return [single, batched, rate(same) if examples else batched]

    def rate(asked: list[Episode]) -> float:
        return len(asked) / _fastest(lambda: list(answerer.answer(asked)), work.repeats)[1]

    progress(0, steps, "the sparse layer")
    sparse = _compare_layer(model, answerer.prompts(episodes(MAX_EXAMPLES, 1)).attributes)

    progress(1, steps, "the cache")
    short = replace(answerer.grammar, length=min(work.compared_tokens, answerer.grammar.length))
    prompts = answerer.prompts(episodes(1, work.batch_size if device.type == "cuda" else 1))
    (fast, cached_s), (plain, uncached_s) = (
        _fastest(
            partial(decode, model, short, Task.SEGMENT, prompts, answerer.distances, cached), work.repeats
        )
        for cached in (True, False)
    )
    single, batched, shared = zip(*map(rates, range(MAX_EXAMPLES + 1)), strict=True)
    return M2oeReport(
        device_name(device),
        torch.get_num_threads(),
        sum(weights.numel() for weights in model.parameters()),
        work.batch_size,
        list(single),
        list(batched),
        list(shared),
        short.length,
        uncached_s / cached_s,
        [answer.tokens for answer in fast] == [answer.tokens for answer in plain],
        *sparse,
    )


def _random_answerer(preset: M2oePreset, device: torch.device, batch_size: int) -> Answerer:
    """A preset that learns its tokenizer is for machines that also fit their own VQGAN."""
    torch.manual_seed(0)
    small = preset.text_encoder == LEARNED_TEXT_ENCODER
    vqgan = Vqgan(SMALL if small else VqganConfig()).eval()
    config = M2oeConfig.from_preset(preset, LEARNED_WORDS if small else GPT2_WORDS, vqgan.config.codes)
    grammar = Grammar(config.vocabulary, learn_tokenizer(TEMPLATE), config.image_tokens)
    return Answerer(
        M2oeGpt(config).to(device).eval(), grammar, Encoder(vqgan, device, compiled=False), batch_size
    )


def _compare_layer(model: M2oeGpt, attributes: torch.Tensor) -> tuple[float, float]:
    """The speed ratio of one sparse layer, its routing included, and the largest difference in output."""
    layer = next(module for module in model.modules() if isinstance(module, Experts))
    x = torch.randn(*attributes.shape, model.config.stack.width, device=attributes.device)
    sides = (
        lambda: layer(x, layer.route(Groups.of(attributes))),
        lambda: layer.run_all(x, layer.route(Groups.of(attributes))),
    )
    (sparse, sparse_s), (dense, dense_s) = (_fastest(side, LAYER_REPEATS) for side in sides)
    return dense_s / sparse_s, (sparse - dense).abs().max().item()


def _fastest(call: Callable[[], Result], repeats: int) -> tuple[Result, float]:
    (result,), seconds = fastest_round((call() for _ in count()), warmup=0, timed=1, rounds=repeats)
    return result, seconds
