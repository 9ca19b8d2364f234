import json
from dataclasses import asdict
from functools import partial

import pytest
import torch

import improv_train as api
from improv_train.data.mix import Mix
from improv_train.device import compile_blocks
from improv_train.images import to_pixels
from improv_train.improv.batches import Batches
from improv_train.improv.model import Improv, ImprovConfig, Transformer
from improv_train.speed.bench import Workload, time_tokenizing
from improv_train.speed.report import Report
from improv_train.vqgan.encoder import Encoder
from improv_train.vqgan.fit import SMALL
from tests.improv_train.figures import figure, write_dataset
from tests.improv_train.test_cli import improv


def test_compiled_blocks_share_one_graph_and_give_the_plain_gradients():
    stack = Transformer(api.Stack(width=16, depth=2, heads=2), text_width=8)
    x, text, target = torch.randn(2, 5, 16, requires_grad=True), torch.randn(2, 3, 8), torch.randn(2, 5, 16)

    def gradients():
        return torch.autograd.grad(stack(x, text), [x, *stack.parameters()], target)

    plain = gradients()
    compile_blocks(stack)
    with torch._dynamo.config.patch(error_on_recompile=True):
        torch.testing.assert_close(gradients(), plain, atol=1e-4, rtol=1e-4)


def test_compiled_trainer_and_encoder_give_the_plain_losses_and_codes(
    tokenized, vqgan, quick, tmp_path, monkeypatch
):
    # Traced whole, but without generating C++, which is slow and which the test above covers.
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend="aot_eager", fullgraph=True))
    preset = quick(steps=2, hole_share=0.0)
    plain, compiled = (
        api.train(tokenized, tmp_path / f"{on}", preset, compiled=on)[-1] for on in (False, True)
    )
    assert asdict(compiled) == pytest.approx(asdict(plain), abs=1e-4)

    model, pixels = (
        api.load_vqgan(vqgan),
        torch.stack([to_pixels(figure(i).resize((224, 224))) for i in range(3)]),
    )
    encoder = Encoder(model, torch.device("cpu"), compiled=True)
    monkeypatch.setattr("improv_train.vqgan.encoder.VIEWS_PER_PASS", 2)
    assert torch.equal(encoder(pixels), model.encode(pixels).flatten(1))


@torch.no_grad()
def test_head_on_hidden_patches_equals_the_head_on_all():
    stack, order = api.Stack(16, 1, 2), torch.randperm(196)[None]
    model, pixels = Improv(ImprovConfig(stack, stack, None, codes=8)), torch.rand(1, 3, 224, 224)
    everywhere = model(pixels, None, order[:, 147:], order)
    torch.testing.assert_close(model(pixels, None, order[:, 147:], order[:, :147]), everywhere[:, :147])


def test_bench_reports_both_sides(monkeypatch):
    brief = Workload(figures=3, batch_size=2, warmup_steps=1, timed_steps=1, loader_samples=4, vqgan=SMALL)
    monkeypatch.setattr("improv_train.speed.bench.ON_CPU", brief)
    monkeypatch.setattr("improv_train.speed.figures.DISTINCT", 1)
    figures = json.loads(improv("bench --preset tiny --json").stdout)
    assert figures["train_ratio"] == figures["train_images_per_s"] / figures["reference_images_per_s"]
    assert (
        figures["loader_ratio"] == figures["loader_samples_per_s"] / figures["reference_loader_samples_per_s"]
    )
    assert figures["eval_ratio"] == figures["eval_queries_per_s"] / figures["reference_queries_per_s"]
    assert "tokenizing, views/s       not measured" in Report(**figures).table()


def test_tokenizing_that_the_bench_times_on_a_gpu_runs(vqgan, quick, tmp_path):
    recipe = quick(batch_size=32).recipe
    batches = Batches(Mix({write_dataset(tmp_path, [range(2)]): 1}, None, recipe), recipe, text=None)
    assert min(time_tokenizing(api.load_vqgan(vqgan), batches, tmp_path, plain_passes=1)) > 0
    assert len(list(tmp_path.glob("tokens/*/*.arrow"))) == 1


def test_study_reports_each_precision_and_number_of_crops(tokenized, vqgan):
    result = improv(
        "study {data} --vqgan {vqgan} --crops 1 --images 3 --steps 1", data=tokenized, vqgan=vqgan
    )
    assert [line.split()[0] for line in result.stdout.splitlines()] == ["float16", "bfloat16", "1", "new"]
