"""Results as text for the terminal."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from rich import filesize

from s2cv_builder.api import BuildResult, Status
from s2cv_builder.clean.takedown import Removed
from s2cv_builder.dataset.summary import Summary
from s2cv_builder.errors import Cause, one_line
from s2cv_builder.laion.download import LaionProgress
from s2cv_builder.link_release.write import Release
from s2cv_builder.planning import Plan
from s2cv_builder.progress import Progress
from s2cv_builder.records import DONE, PENDING

EXAMPLE_CHARACTERS = 160
MOST_VENUES = 60


def describe_progress(progress: Progress) -> list[str]:
    finished = progress.listed - progress.papers.get(PENDING, 0)
    left = "-:--:--" if progress.seconds_left is None else _duration(progress.seconds_left)
    at_least = "at least " if progress.stage == "listing" and progress.seconds_left else ""
    return [
        f"{progress.stage}: {finished:,} of {progress.listed:,} papers, "
        f"{progress.papers_per_s:.1f}/s, {at_least}{left} left",
        f"{progress.papers.get(DONE, 0):,} done, {sum(progress.failures.values()):,} failed; "
        f"this run found {progress.figures_found:,} figures and kept {progress.figures_kept:,}",
    ]


def describe_dataset(summary: Summary) -> list[str]:
    failed = sum(summary.papers_failed.values())
    bare = f" ({summary.papers_without_figures:,} with no figure)" if summary.papers_without_figures else ""
    dropped = summary.figures_found - summary.figures_kept
    train = sum(shard.samples for shard in summary.shards if shard.split == "train")
    size = _size(sum(shard.bytes for shard in summary.shards))
    noted = (
        f"Notes:   {summary.notes:,}, on captions with no graphics or missing files; see `notes` in papers/"
    )
    return [
        f"Papers:  {summary.papers_done:,} done{bare}, {failed:,} failed",
        *_counts(summary.papers_failed, summary.examples),
        f"Figures: {summary.figures_found:,} found, {summary.figures_kept:,} kept, {dropped:,} dropped",
        *_counts(summary.figures_dropped, summary.examples),
        *([noted] if summary.notes else []),
        f"Samples: {train:,} train, {summary.figures_kept - train:,} val; {size} in {summary.folder}",
    ]


def describe_build(result: BuildResult) -> list[str]:
    lines = describe_dataset(result.dataset)
    if report := result.rows:
        lines += [f"Rows:    {sum(report.outcomes.values()):,} distinct, each with a line in {report.file}"]
        lines += _counts(report.outcomes)
    return [*lines, *map(one_line, result.notices)]


def describe_status(status: Status) -> list[str]:
    progress = status.progress
    if progress is None:
        return ["No build is under way.", *describe_dataset(status.dataset)]
    counts = describe_progress(progress)
    if not progress.running:
        when = datetime.fromtimestamp(progress.updated).isoformat(" ", "seconds")
        waiting = progress.papers.get(PENDING, 0)
        counts[0] = f"A build stopped at {when} with {waiting:,} listed papers to go; its command resumes it."
    packed = ["Packed so far:", *describe_dataset(status.dataset)] if status.dataset.shards else []
    return [*counts, *_counts(progress.failures), *packed]


def describe_plan(plan: Plan) -> list[str]:
    venues = list(plan.by_venue.items())
    shown = dict(venues[:MOST_VENUES])
    if rest := venues[MOST_VENUES:]:
        shown[f"{len(rest):,} other venues"] = sum(count for _, count in rest)
    cost = f"about ${plan.dollars:,.2f} to AWS, or nothing from inside us-east-1" if plan.dollars else "none"
    return [
        *("By venue:", *_counts(shown)),
        *("By year:", *_counts(plan.by_year)),
        *("By route:", *_counts(plan.by_route)),
        f"Papers:   {plan.papers:,}, of which {plan.by_route.get(Cause.NO_OPEN_COPY, 0):,} have no open copy",
        f"Time:     about {_duration(plan.seconds)}, limited by {one_line(plan.limited_by)}",
        f"Download: about {_size(plan.download_bytes)}, kept on disk only with --cache",
        f"Disk:     about {_size(plan.dataset_bytes)}",
        f"Cost:     {cost}",
    ]


def describe_release(release: Release) -> list[str]:
    return [
        f"Released: {release.figures:,} figures of {release.papers:,} papers",
        f"Left out: {release.figures_without_url:,} figures of "
        f"{release.papers_without_url:,} papers with no URL",
        *release.files,
    ]


def describe_removal(removed: Removed) -> list[str]:
    tokens = "Tokens of the changed shards are gone: `improv tokenize` redoes them."
    return [
        f"Removed {len(removed.papers) - len(removed.not_held):,} papers with {removed.figures:,} figures, "
        f"and {removed.copies:,} copies of those in other papers.",
        *(
            f"{one_line(name)} was not in the dataset; later builds leave it out."
            for name in removed.not_held
        ),
        *(
            f"Also removed from {one_line(folder)}, which was filtered from it."
            for folder in removed.filtered
        ),
        *(
            f"Not reached: {one_line(folder)} was filtered from it, and one of the two has moved or gone. "
            "Run this on that dataset too, if it still exists."
            for folder in removed.not_reached
        ),
        *(
            f"Not changed: {one_line(folder)}, from which it was filtered."
            for folder in [removed.origin]
            if folder
        ),
        *([tokens] if removed.figures else []),
    ]


def describe_laion(progress: LaionProgress) -> list[str]:
    return [
        f"Rows:   {progress.rows:,} selected, {sum(progress.left_out.values()):,} left out",
        *_counts(progress.left_out),
        f"Disk:   about {_size(progress.estimated_bytes)}, if every link still works",
        f"Images: {progress.images:,} stored of {progress.tried:,} tried",
    ]


def _counts(counts: Mapping[str, int], examples: Mapping[str, str] | None = None) -> list[str]:
    notes = {name: one_line(text)[:EXAMPLE_CHARACTERS] for name, text in (examples or {}).items()}
    return [
        f"  {count:>7,} {one_line(name):<14} {notes.get(name, '')}".rstrip() for name, count in counts.items()
    ]


def _duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def _size(size: float) -> str:
    return filesize.decimal(round(size))
