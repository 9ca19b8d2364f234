"""What a run of M2oEGPT holds, and how it is read back."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from tokenizers import Tokenizer

from improv_train.checkpoint import Checkpoint
from improv_train.device import best_device
from improv_train.errors import require
from improv_train.m2oe.answering import BATCH_SIZE, Answerer
from improv_train.m2oe.gpt2 import TOKENIZER_FILE, read_tokenizer
from improv_train.m2oe.grammar import Grammar
from improv_train.m2oe.model import M2oeConfig, M2oeGpt
from improv_train.m2oe.settings import ARCHITECTURE, Task
from improv_train.runs import open_run
from improv_train.vqgan.encoder import Encoder
from improv_train.vqgan.model import Vqgan


@dataclass(frozen=True)
class Skills:
    """What a run was trained to do. Any other prompt would get an answer that parses and means nothing."""

    tasks: frozenset[Task]
    classes: frozenset[str]
    coco_ids: frozenset[int]  # of the photographs trained on
    examples: int
    named_share: float

    def shots(self, task: Task) -> list[int]:
        if task is Task.FIGURE or self.named_share == 1 or not self.examples:
            return [0]
        return list(range(0 if self.named_share else 1, self.examples + 1))

    def require(self, task: Task, examples: int) -> None:
        require(task in self.tasks, f"this model has learnt {' and '.join(sorted(self.tasks))}, not {task}")
        learnt = ", ".join(map(str, self.shots(task)))
        require(
            examples in self.shots(task),
            f"this model has learnt {task} with {learnt} examples, not {examples}",
        )


@dataclass(frozen=True)
class Trained:
    model: M2oeGpt
    tokenizer: Tokenizer
    vqgan: Vqgan
    skills: Skills


def load_answerer(run: Path, batch_size: int | None = None) -> tuple[Answerer, Skills]:
    require(batch_size is None or batch_size > 0, f"batch size must be above 0, not {batch_size}")
    trained, device = read_run(run), best_device()
    model, encoder = (
        trained.model.to(device).eval(),
        Encoder(trained.vqgan, device, "float32", compiled=False),
    )
    grammar = Grammar(model.config.vocabulary, trained.tokenizer, model.config.image_tokens)
    return Answerer(model, grammar, encoder, batch_size or BATCH_SIZE), trained.skills


def read_run(run: Path) -> Trained:
    config, vqgan = open_run(run, ARCHITECTURE)
    tokenizer = read_tokenizer(run)
    require(
        tokenizer_fingerprint(tokenizer) == config["tokenizer"],
        f"{run / TOKENIZER_FILE} is not the tokenizer that the model was trained with",
    )
    model = M2oeGpt.empty(M2oeConfig.from_header(config["model"]))
    Checkpoint(run).restore_model(model)
    tasks, recipe = frozenset(Task(source["task"]) for source in config["data"]), config["recipe"]
    return Trained(
        model,
        tokenizer,
        vqgan,
        Skills(
            tasks,
            frozenset(config["classes"]),
            frozenset(config["coco_ids"]),
            recipe["examples"],
            recipe["named_share"],
        ),
    )


def tokenizer_fingerprint(tokenizer: Tokenizer) -> str:
    """Of its words and their ids, which no release of the library spells differently."""
    return hashlib.sha256(repr(sorted(tokenizer.get_vocab().items())).encode()).hexdigest()[:16]
