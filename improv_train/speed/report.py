"""The figures of `improv bench`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Report:
    """Each ratio is our rate over the reference's."""

    device: str
    threads: int
    parameters: int
    batch_size: int
    train_images_per_s: float
    reference_images_per_s: float
    train_ratio: float
    model_flops_utilisation: float
    data_wait_share: float
    loader_samples_per_s: float  # per second of CPU time, which is to say per core
    reference_loader_samples_per_s: float
    loader_ratio: float
    eval_queries_per_s: float
    reference_queries_per_s: float  # one at a time
    eval_ratio: float
    # None on a CPU, where tokenizing is the plain encoder itself.
    tokenize_views_per_s: float | None
    reference_views_per_s: float | None
    tokenize_ratio: float | None

    def table(self) -> str:
        rows = {
            "training, images/s": (self.train_images_per_s, self.reference_images_per_s, self.train_ratio),
            "loader, samples/s a core": (
                self.loader_samples_per_s,
                self.reference_loader_samples_per_s,
                self.loader_ratio,
            ),
            "evaluation, queries/s": (self.eval_queries_per_s, self.reference_queries_per_s, self.eval_ratio),
            "tokenizing, views/s": (
                self.tokenize_views_per_s,
                self.reference_views_per_s,
                self.tokenize_ratio,
            ),
        }
        lines = [
            f"{self.parameters / 1e6:.1f} million parameters, batches of {self.batch_size}, "
            f"on {self.device} with {self.threads} threads",
            f"{'':26}{'ours':>10}{'reference':>11}{'ratio':>8}",
        ]
        for name, (ours, reference, ratio) in rows.items():
            lines.append(
                f"{name:26}{ours:10,.2f}{reference:11,.2f}{ratio:7.2f}x"
                if ratio
                else f"{name:26}not measured: needs a GPU"
            )
        lines.append(
            f"MFU {self.model_flops_utilisation:.0%}; waiting for data {self.data_wait_share:.1%} of the time"
        )
        return "\n".join(lines)
