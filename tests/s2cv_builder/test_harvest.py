"""Builds from manifests and ids, over HTTP, against the replica."""

import logging
from functools import partial

import pytest

from demo.sample_papers import tar
from s2cv_builder import BuildError, RunOptions, build, plan
from s2cv_builder.listing import licences
from tests.replica import Entry
from tests.replica.library import ARXIV_LICENCE
from tests.s2cv_builder.helpers import (
    CVPR_MANIFEST,
    SMALL,
    cvpr_manifest,
    figures,
    on_arxiv,
    papers,
    pdf,
    samples,
    source,
    statuses,
    write,
)

LATEX_MANIFEST = 'prefer = "latex"\n[arxiv]\ncategories = ["cs.CV"]\n'


@pytest.fixture
def harvest(tmp_path, out):
    def run(replica, manifest=CVPR_MANIFEST, into=out, **options):
        write(tmp_path, {"manifest.toml": manifest})
        return build(
            tmp_path / "manifest.toml", into, SMALL, RunOptions(**options), services=replica.services()
        )

    return run


def by_title(dataset, column):
    return {row["title"]: row[column] for row in papers(dataset).values()}


def every_route():
    eccv = "European Conference on Computer Vision"
    return [
        Entry("Bucket", pdf(0), arxiv_id="1901.00010", versions=11, link="/0.pdf", link_licence="CCBY"),
        Entry("Old id", pdf(1), arxiv_id="cs/0012007", licence=None),
        Entry("Export", pdf(2), arxiv_id="1901.00002", in_bucket=False),
        Entry("Über-Nets: day one", pdf(3), proceedings="CVPR2019", link="/cloudflare/3.pdf"),
        Entry("Day two", pdf(4), proceedings="CVPR2019", year=2018),
        Entry("Workshop", pdf(5), proceedings="CVPR2019_workshops/Faces"),
        Entry("ECVA", pdf(6), venue=eccv, year=2020, proceedings="ECCV2020"),
        Entry("Link", pdf(7), doi="10.1000/ABC.7", link="/7.pdf", link_licence="CCBY"),
        Entry("Wall", pdf(8), link="/challenge/8.pdf"),
        Entry("Closed", doi="10.1000/closed"),
    ]


def test_each_paper_comes_by_its_best_route(serve, out):
    replica = serve(*every_route(), page_size=3)
    result = build("s2cv", out, SMALL, services=replica.services())

    assert {row["title"]: (row["status"], row["route"], row["licence"]) for row in papers(out).values()} == {
        "Bucket": ("done", "arxiv_bucket", ARXIV_LICENCE),  # not the licence of the publisher's copy
        "Old id": ("done", "arxiv_bucket", "unknown"),
        "Export": ("done", "arxiv_pdf", ARXIV_LICENCE),
        "Über-Nets: day one": ("done", "proceedings", "all-rights-reserved"),
        "Day two": ("done", "proceedings", "all-rights-reserved"),
        "Workshop": ("done", "proceedings", "all-rights-reserved"),
        "ECVA": ("done", "proceedings", "all-rights-reserved"),
        "Link": ("done", "link", "CCBY"),
        "Wall": ("html", "link", None),
        "Closed": ("no_open_copy", None, None),
    }
    assert papers(out)["1901.00010"]["url"].endswith("/arxiv/arxiv/pdf/1901/1901.00010v11.pdf")
    titles = {entry.title: n for n, entry in enumerate(every_route())}
    assert all(
        row["caption"].endswith(f" {titles[papers(out)[row['paper_id']]['title']]}.") for row in figures(out)
    )
    assert "this selection is ours" in result.notices[0]
    assert len(replica.paths("cvf")) == len(set(replica.paths("cvf")))

    replica.visits.clear()
    build("s2cv", out, SMALL, services=replica.services())
    assert replica.visits == []


def test_plan_counts_without_downloading_and_a_build_reuses_its_listing(serve, out):
    replica = serve(*every_route())
    result = plan("s2cv", out, services=replica.services())
    assert result.by_route == {"arxiv_bucket": 3, "proceedings": 4, "link": 2, "no_open_copy": 1}
    assert result.by_year == {"2018": 1, "2019": 8, "2020": 1}
    assert sorted(result.by_venue.values()) == [1, 9]
    assert min(result.seconds, result.dataset_bytes, result.download_bytes) > 0
    assert not [visit for visit in replica.visits if visit.path.endswith(".pdf")]

    replica.visits.clear()
    assert build("s2cv", out, SMALL, services=replica.services()).papers_done == 8
    assert replica.paths("semantic_scholar") == []


def test_venues_and_years_are_checked_again(serve, harvest, out, caplog):
    unmapped = "2018 IEEE/CVF Conference on Computer Vision and Pattern Recognition"
    replica = serve(
        Entry("In", year=2018, venue=unmapped),
        Entry("Preprint before the years", year=2017, journal="2018 IEEE/CVF Conference"),
        Entry("Printed after the years", year=2019, journal="2020 IEEE/CVF Conference"),
        Entry("Too early", year=2017),
        Entry("Comma", venue="Medical Imaging, Biometrics"),
        Entry("Unrelated", venue="Journal of Soil"),
    )
    manifest = f"""years = [2018, 2019]
        [semantic_scholar.venues]
        CVPR = ["Computer Vision and Pattern Recognition", "{unmapped}"]
        MIB = ["Medical Imaging, Biometrics"]
        Typo = ["Computer Visoin"]"""
    with caplog.at_level(logging.WARNING):
        harvest(replica, manifest)
    assert by_title(out, "year") == {"In": 2018, "Preprint before the years": 2018, "Comma": 2019}
    assert caplog.messages == ["venue Typo matches no paper"]


def test_a_category_gives_sources_and_falls_back_on_pdfs(serve, harvest, out):
    replica = serve(
        Entry("Source", pdf(0), source(0), arxiv_id="1501.00010", year=2015, versions=2),
        Entry("Private", pdf(1), source(1), arxiv_id="1901.00001", private_source=True),
        Entry("PDF only", pdf(2), arxiv_id="1901.00002", categories=("stat.ML", "cs.CV")),
        Entry("Broken source", pdf(3), source(3)[:100], arxiv_id="1901.00003"),
        Entry("Withdrawn", arxiv_id="1901.00004"),
        Entry("Revised in range", pdf(5), arxiv_id="1401.0005", year=2014, versions=3),
        Entry("Other category", pdf(6), arxiv_id="1901.00006", categories=("cs.CL",)),
        page_size=2,
    )
    harvest(replica, "years = [2015, 2019]\n" + LATEX_MANIFEST)
    assert {paper_id: (row["status"], row["route"]) for paper_id, row in papers(out).items()} == {
        "1501.00010": ("done", "arxiv_source"),
        "1901.00001": ("done", "arxiv_pdf"),
        "1901.00002": ("done", "arxiv_source"),
        "1901.00003": ("done", "arxiv_pdf"),
        "1901.00004": ("not_found", None),
    }
    assert "/src/1501.00010v2" in replica.paths("arxiv")


def test_a_paper_with_many_names_is_built_once(serve, tmp_path, out):
    replica = serve(
        Entry("One", pdf(0), arxiv_id="1901.00001", doi="10.1000/One", versions=2),
        Entry("One, in a journal", doi="10.1000/journal", link="https://arxiv.org/pdf/1901.00001v1.pdf"),
        Entry("Two", pdf(1), arxiv_id="1901.00002", doi="10.1000/One"),
    )
    write(tmp_path, {"m.toml": CVPR_MANIFEST + '[arxiv]\ncategories = ["cs.CV"]'})
    names = ["arXiv:1901.00001", "https://arxiv.org/abs/1901.00001v1", "10.1000/JOURNAL", tmp_path / "m.toml"]
    build(names, out, SMALL, services=replica.services())
    assert statuses(out) == {"1901.00001": "done", "1901.00002": "done"}
    assert "doi:10.1000/journal" in papers(out)["1901.00001"]["aliases"]
    assert len([path for path in replica.paths("arxiv_bucket") if path.endswith(".pdf")]) == 2


def test_an_id_and_its_split_outlast_a_better_id(serve, out):
    replica = serve(Entry("One", pdf(0), doi="10.1000/one", link="/one.pdf"))
    build("doi:10.1000/one", out, SMALL, services=replica.services())
    before = samples(out)
    later = serve(Entry("One", pdf(0), doi="10.1000/one", arxiv_id="1901.00001"))
    build("1901.00001", out, SMALL, services=later.services())
    assert {name: row["aliases"] for name, row in papers(out).items()} == {
        "10.1000/one": ["arxiv:1901.00001"]
    }
    assert samples(out) == before


def test_unknown_ids_are_recorded(replica, out):
    assert build(["1901.00001", "10.1000/nothing"], out, services=replica.services()).papers_done == 0
    assert statuses(out) == {"1901.00001": "not_found", "10.1000/nothing": "no_open_copy"}


def test_limit_counts_papers_over_pages_and_runs(serve, harvest, out):
    replica = serve(*on_arxiv(9), page_size=2)
    for limit in 3, 3, 5:
        assert harvest(replica, limit=limit).dataset.papers_done == limit
    assert len(replica.paths("semantic_scholar")) == 3


def test_a_listing_is_reused_until_refresh(serve, harvest):
    harvest(serve(*on_arxiv(1)))
    grown = serve(*on_arxiv(2))
    assert harvest(grown).papers_listed == 1
    assert harvest(grown, refresh=True).papers_done == 2


@pytest.mark.parametrize(
    ("manifest", "service"), [(CVPR_MANIFEST, "semantic_scholar"), (LATEX_MANIFEST, "arxiv_oai")]
)
def test_a_listing_survives_its_faults(serve, harvest, manifest, service):
    replica = serve(*on_arxiv(5), page_size=2)
    replica.script[service] += ["429"] * 8 + [None, "empty", "503", "short", None, "expired", "reset"]
    assert harvest(replica, manifest).papers_done == 5


@pytest.mark.parametrize(("empty_pages", "listed_at_first"), [(5, 11), (6, 10)])
def test_an_empty_page_near_the_end_loses_no_paper(
    serve, tmp_path, out, caplog, empty_pages, listed_at_first
):
    replica = serve(*on_arxiv(11), page_size=10)
    replica.script["semantic_scholar"] += [None] + ["empty"] * empty_pages
    listing = partial(plan, cvpr_manifest(tmp_path), out, services=replica.services())
    assert listing().papers == listed_at_first
    assert ("announced 11 papers and sent 10" in caplog.text) == (listed_at_first < 11)
    assert listing().papers == 11


def test_ids_that_break_off_twice_resume_at_their_batch(serve, out, monkeypatch):
    monkeypatch.setattr("s2cv_builder.listing.arxiv.BATCH_IDS", 1)
    replica = serve(*on_arxiv(2))
    arguments = ["1901.00001", "1901.00002"], out
    for script in [None] + ["500"] * 30, ["500"] * 5:
        replica.script["arxiv"] += script
        with pytest.raises(BuildError, match="could not list the arXiv ids"):
            plan(*arguments, services=replica.services(first_backoff_s=1e-5))
    assert plan(*arguments, services=replica.services()).papers == 2


def test_a_listing_that_breaks_off_resumes_at_its_page(serve, harvest):
    replica = serve(*on_arxiv(5), page_size=2)
    replica.script["semantic_scholar"] += [None, None] + ["500"] * 30
    with pytest.raises(BuildError, match=r"could not list venue .* answered 500"):
        harvest(replica)
    replica.visits.clear()
    assert harvest(replica).papers_done == 5
    assert len(replica.paths("semantic_scholar")) == 1
    assert len(replica.paths("arxiv_bucket")) == 2  # the first run had finished the other four papers


def test_ids_survive_arxivs_odd_pages(serve, out):
    replica = serve(*on_arxiv(1))
    replica.script["arxiv"] += ["empty", "rate_text"]
    build("1901.00001", out, SMALL, services=replica.services())
    assert by_title(out, "status") == {"Paper 0": "done"}


def test_a_passing_fault_does_not_turn_a_source_into_a_pdf(serve, harvest, out):
    replica = serve(*on_arxiv(1))
    replica.script["arxiv"] += ["500"] * 7
    harvest(replica, LATEX_MANIFEST)
    assert by_title(out, "route") == {"Paper 0": "arxiv_source"}


def test_a_source_that_stays_unavailable_does(serve, harvest, out):
    replica = serve(*on_arxiv(1))
    replica.script["arxiv"] += ["500"] * 15
    harvest(replica, LATEX_MANIFEST)
    assert by_title(out, "route") == {"Paper 0": "arxiv_pdf"}


def test_the_next_run_retries_only_passing_failures(serve, harvest, out):
    replica = serve(
        Entry("Down", pdf(0), venue="Journal", link="/0.pdf"),
        Entry("Gone", arxiv_id="1901.00001", venue="Journal"),
    )
    manifest = '[semantic_scholar]\nvenues = ["Journal"]'
    replica.script["publisher"] += ["500"] * 100
    harvest(replica, manifest)
    assert by_title(out, "status") == {"Down": "network", "Gone": "not_found"}
    replica.script.clear()
    replica.visits.clear()
    harvest(replica, manifest)
    assert by_title(out, "status") == {"Down": "done", "Gone": "not_found"}
    assert {visit.service for visit in replica.visits} == {"publisher"}


def test_many_licences_come_from_whole_sets(serve, harvest, out, monkeypatch):
    monkeypatch.setattr(licences, "ONE_BY_ONE", 1)
    replica = serve(
        *on_arxiv(3), Entry("Physics", pdf(3), arxiv_id="1901.00009", categories=("physics.optics",))
    )
    harvest(replica, look_up_licences=False)
    assert set(by_title(out, "licence").values()) == {None}
    harvest(replica)
    assert set(by_title(out, "licence").values()) == {ARXIV_LICENCE}
    assert ["GetRecord" in path for path in replica.paths("arxiv_oai")] == [False, True]


def test_papers_stay_on_disk_only_in_a_cache(serve, harvest, tmp_path, out):
    replica = serve(*on_arxiv(2))
    harvest(replica, cache=tmp_path / "cache")
    assert not [path for path in out.rglob("*") if path.is_file() and pdf(0) in path.read_bytes()]
    replica.visits.clear()
    harvest(replica, into=tmp_path / "again", cache=tmp_path / "cache")
    assert replica.paths("arxiv_bucket") == []
    assert samples(tmp_path / "again") == samples(out)


def test_bulk_tars_serve_what_they_hold(serve, harvest, tmp_path, out):
    replica = serve(*on_arxiv(4), Entry("Old", pdf(4), source(4), arxiv_id="cs/0012007"))
    bulk = {
        "src/arXiv_src_1901_001.tar": tar(
            {"1901/1901.00001.gz": source(0), "1901/1901.09999.gz": b"unwanted"}
        ),
        "src/arXiv_src_1901_002.tar": tar({"1901/1901.00002.pdf": pdf(1), "1901/1901.00003.gz": source(2)})[
            :-15000
        ],
        "src/arXiv_src_0012_001.tar": tar({"0012/cs0012007.gz": source(4)}),
    }
    harvest(replica, LATEX_MANIFEST, arxiv_bulk=write(tmp_path / "bulk", bulk))
    routes = ["arxiv_bulk", "arxiv_bulk", "arxiv_source", "arxiv_source", "arxiv_bulk"]
    assert [row["route"] for row in papers(out).values()] == routes
    assert set(statuses(out).values()) == {"done"}


def test_the_real_papers_give_the_same_figures_through_a_manifest(shared, serve, tmp_path):
    files = sorted([*shared.glob("corpus/pdf/*.pdf"), *shared.glob("corpus/latex/*.tar.gz")])
    entries = [
        Entry(file.name.split(".")[0], arxiv_id=f"1901.{n + 1:05d}", **kind)
        for n, file in enumerate(files)
        for kind in [
            {"pdf": file.read_bytes(), "categories": ("cs.LG",)}
            if file.suffix == ".pdf"
            else {"source": file.read_bytes(), "venue": "arXiv.org"}
        ]
    ]
    replica = serve(*entries, page_size=20)
    write(tmp_path, {"pdf.toml": CVPR_MANIFEST, "latex.toml": LATEX_MANIFEST})
    build([tmp_path / "pdf.toml", tmp_path / "latex.toml"], tmp_path / "served", services=replica.services())
    build(files, tmp_path / "local")

    def contents(dataset):
        names = {paper_id: row["title"] or paper_id for paper_id, row in papers(dataset).items()}
        columns = ("number", "caption", "page", "box", "graphics", "has_image", "sha256")
        return sorted(repr((names[row["paper_id"]], *map(row.get, columns))) for row in figures(dataset))

    assert set(statuses(tmp_path / "served").values()) == {"done"}
    assert len(contents(tmp_path / "local")) > 400
    assert contents(tmp_path / "served") == contents(tmp_path / "local")


@pytest.mark.parametrize(
    ("fault", "status"), [("403", "host_closed"), ("503", "host_closed"), ("reset", "network")]
)
def test_while_arxiv_is_shut_no_source_turns_into_a_pdf(serve, harvest, out, fault, status):
    replica = serve(*on_arxiv(12))
    replica.retry_after = "1000"
    replica.script["arxiv"] += [fault] * 1000
    harvest(replica, LATEX_MANIFEST)
    assert set(statuses(out).values()) == {status}
    assert fault == "reset" or len(replica.paths("arxiv")) < 12
    replica.script.clear()
    harvest(replica, LATEX_MANIFEST)
    assert set(by_title(out, "route").values()) == {"arxiv_source"}


def test_a_hiccup_does_not_change_the_copy(serve, harvest, out):
    replica = serve(*on_arxiv(1, proceedings="CVPR2019"))
    replica.script["arxiv_bucket"] += ["500"] * 5
    harvest(replica)
    assert by_title(out, "route") == {"Paper 0": "arxiv_bucket"}


@pytest.mark.parametrize("latency_s", [0, 0.1])
def test_a_later_listing_can_supply_the_route(serve, harvest, out, latency_s):
    replica = serve(
        Entry("Closed", doi="10.1000/a"),
        Entry("Walled", doi="10.1000/b", link="/challenge/b.pdf"),
        Entry("Closed", pdf(0), doi="10.1000/a", arxiv_id="1901.00001", venue="arXiv.org"),
        Entry("Walled", pdf(1), doi="10.1000/b", arxiv_id="1901.00002", venue="arXiv.org"),
    )
    replica.latency_s = latency_s
    harvest(replica, CVPR_MANIFEST + '[arxiv]\ncategories = ["cs.CV"]')
    assert {name: (row["status"], row["arxiv_id"], row["licence"]) for name, row in papers(out).items()} == {
        "10.1000/a": ("done", "1901.00001", ARXIV_LICENCE),
        "10.1000/b": ("done", "1901.00002", ARXIV_LICENCE),
    }


def test_a_cached_pdf_does_not_pass_for_the_source(serve, harvest, tmp_path):
    harvest(serve(*on_arxiv(1, private_source=True)), LATEX_MANIFEST, cache=tmp_path / "cache")
    harvest(serve(*on_arxiv(1)), LATEX_MANIFEST, into=tmp_path / "again", cache=tmp_path / "cache")
    assert by_title(tmp_path / "again", "route") == {"Paper 0": "arxiv_source"}


def test_a_saved_token_that_no_longer_works_starts_the_listing_again(serve, harvest):
    replica = serve(*on_arxiv(5), page_size=2)
    harvest(replica, limit=1)
    replica.script["semantic_scholar"] += ["500"] * 5
    assert harvest(replica).papers_done == 5


def test_a_notice_in_place_of_the_contents_is_not_kept(serve, harvest, out):
    replica = serve(Entry("Printed", pdf(0), proceedings="CVPR2019"))
    replica.script["cvf"] += [None, "notice"]
    assert harvest(replica).papers_done == 0
    assert harvest(replica).papers_done == 1


def test_odd_metadata_costs_at_most_its_paper(serve, harvest, out):
    replica = serve(
        Entry("Cut \ud835", pdf(0), doi="10.1000/a", link="/0.pdf"), Entry("Whole 𝐱", doi="10.1000/b")
    )
    replica.library.entries[1].link = replica.addresses["publisher"].replace("//", "//a%3Ab@") + "/1.pdf"
    harvest(replica)
    assert by_title(out, "status") == {"Cut \ufffd": "done", "Whole 𝐱": "not_found"}


def test_workshops_are_found_under_the_name_of_each_year(serve):
    name = "IEEE/CVF Conference on Computer Vision and Pattern Recognition Workshops (CVPRW)"
    replica = serve(
        *(Entry("A", venue=f"{year} {name}", year=year, doi=f"10.1000/{year}") for year in (2019, 2021))
    )
    assert plan("s2cv", services=replica.services()).papers == 2
