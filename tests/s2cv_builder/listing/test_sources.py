import contextlib
import csv
import gzip
import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from s2cv_builder import UsageError
from s2cv_builder.listing.figure_lists import read_figure_lists
from s2cv_builder.listing.identifiers import parse_identifier
from s2cv_builder.listing.sources import read_sources
from tests.s2cv_builder.helpers import write

months = st.builds("{:02d}{:02d}".format, st.integers(8, 26), st.integers(1, 12))
arxiv_ids = st.one_of(
    st.builds(lambda month, n: f"{month}.{n:0{5 if month >= '1501' else 4}d}", months, st.integers(1, 9999)),
    st.builds("{}/{}{:03d}".format, st.sampled_from(["cs", "astro-ph"]), months, st.integers(1, 999)),
)
SPELLINGS = [
    "{}",
    " {} ",
    "arXiv:{}",
    "ARXIV: {}",
    "https://arxiv.org/abs/{}",
    "arxiv.org/pdf/{}.pdf",
    "http://export.arxiv.org/e-print/{}",
    "https://arxiv.org/abs/{}?context=cs",
    "arXiv:{} [cs.CV]",
]


def ids_in(tmp_path, content, name="list.csv"):
    return [paper.paper_id for paper in read_sources(write(tmp_path, {name: content}) / name).papers]


@given(arxiv_ids, st.none() | st.integers(1, 30), st.sampled_from(SPELLINGS))
def test_an_arxiv_id_in_any_spelling(arxiv_id, version, spelling):
    paper = parse_identifier(spelling.format(arxiv_id + (f"v{version}" if version else "")))
    assert (paper.paper_id, paper.arxiv_id, paper.arxiv_version) == (arxiv_id, arxiv_id, version)


@given(st.text() | st.builds("https://{}".format, st.text()) | st.builds("10.1234/{}".format, st.text()))
def test_any_text_is_a_paper_or_nothing(text):
    paper = parse_identifier(text)
    assert paper is None or paper.key


@pytest.mark.parametrize(
    ("text", "paper_id"),
    [
        ("10.1109/CVPR.2019.00453", "10.1109/cvpr.2019.00453"),
        ("https://doi.org/10.1002/a%3Cb", "10.1002/a<b"),
        ("10.48550/arXiv.2503.23674", "2503.23674"),
        ("math.GT/0309136", "math/0309136"),
        ("https://example.org/a.pdf#page=2", "https://example.org/a.pdf"),
        ("https://example.org/arxiv.org/abs/1901.00001", "https://example.org/arxiv.org/abs/1901.00001"),
        ("2101.00001.pdf", None),
        ("1501.0001", None),
        ("1913.00001", None),
        ("file:///etc/passwd", None),
        ("https://example.org/my paper.pdf", "https://example.org/my%20paper.pdf"),
        ("https://arxiv.org/abs/1901.00001 Deep nets", None),
        ("https://example.org/a.pdf https://example.org/b.pdf", None),
    ],
)
def test_identifiers(text, paper_id):
    paper = parse_identifier(text)
    assert (paper and paper.paper_id) == paper_id


@given(
    st.lists(arxiv_ids, min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "My papers, 2019\n\n", "# a comment\n"]),
    st.booleans(),
)
def test_a_table_as_spreadsheets_save_it(tmp_path_factory, ids, separator, line_end, title, mark):
    text = io.StringIO()
    rows = [["Title", "arXiv ID"], *(["Nets, deep; and wide", each] for each in ids), ["", ""]]
    csv.writer(text, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(rows)
    content = ("\ufeff" * mark + title + text.getvalue()).replace("\n", line_end)
    assert ids_in(tmp_path_factory.getbasetemp(), content) == ids


@given(st.text(alphabet='0159./,;"\t\n\0 abv#', max_size=80))
def test_any_list_gives_papers_or_a_message(tmp_path_factory, text):
    with contextlib.suppress(UsageError):
        assert ids_in(tmp_path_factory.getbasetemp(), text)


def test_a_plain_list_of_every_kind(tmp_path):
    write(tmp_path, {"papers/a b.pdf": b""})
    text = "1501.00010\n\n10.1002/(sici)1099;2-x\nhttps://example.org/a,b.pdf\npapers/a b.pdf\n"
    expected = ["1501.00010", "10.1002/(sici)1099;2-x", "https://example.org/a,b.pdf", "a b"]
    assert ids_in(tmp_path, text, "list.txt") == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id\n1501.00011\n1501.0001\n", "line 3: 1501.0001 is no arXiv id; a spreadsheet"),
        ("a.csv", "title;id\nNets;704,0001\n", "line 2: 704,0001 is no arXiv id"),
        ("a.csv", "Nets;150.100.010\nMore;1501.00011\n", "line 1: 150.100.010 is no arXiv id"),
        ("a.csv", "1.50100E+03\n1501.00011\n", "line 1: .* a spreadsheet"),
        ("a.csv", "title,arXiv ID\nNo id,\nNets,1501.00011\n", "line 2: 'No id' is not"),
        ("a.txt", "1501.000x1\n1501.00011\n", "line 1: '1501.000x1' is not"),
        ("a.txt", "1501.00011\nsee the rest\n", "line 2: 'see the rest' is not"),
        ("a.txt", "gone.pdf\n", "there is no file gone.pdf"),
        ("a.txt", "1501.00011 1501.00012\n1501.00013", "line 1"),
        ("a.txt", "1501.00011, 1501.00012\n1501.00013, 1501.00014", "line 1: it names 2 papers"),
        ("a.txt", "10.1000/a, 10.1000/b\n10.1000/c, 10.1000/d", "line 1: it names 2 papers"),
        ("a.csv", "arXiv,code\n1501.0001,https://example.org/code", "line 2: 1501.0001 is no arXiv id"),
        ("a.txt", "only words\n", "names no paper"),
        ("a.txt", "1501.00011".encode("utf-16"), "not UTF-8"),
        ("a.tex", "", "pack the source"),
        ("a.bib", "", "export the bibliography as CSV"),
        ("a.PNG", "", "`s2cv filter` judges images"),
        ("arXiv_src_1804_001.tar", "", "--arxiv-bulk"),
        ("m.toml", "years = [", "not valid UTF-8 TOML"),
        ("m.toml", "", "it lists nothing"),
        ("m.toml", "[semantic_scholar]\nvenue = ['CVPR']", "did you mean `venues`"),
        ("m.toml", "[Arxiv]\ncategories = ['cs.CV']", "did you mean `arxiv`"),
        ("m.toml", "[arxiv]\ncategories = ['cs.CV']\nyears = [2019, 2020]", "`years` belongs at the top"),
        ("m.toml", "years = [2020, 2019]\n[arxiv]\ncategories = ['cs.CV']", r"\[first, last\]"),
        ("m.toml", "years = 2020\n[arxiv]\ncategories = ['cs.CV']", "in `years`"),
        ("m.toml", "prefer = 'tex'\n[arxiv]\ncategories = ['cs.CV']", "must be latex or pdf, not 'tex'"),
        ("m.toml", "[semantic_scholar]", "give `venues` or a `query`"),
    ],
)
def test_a_wrong_file_names_the_cause(tmp_path, name, content, message):
    with pytest.raises(UsageError, match=message):
        ids_in(tmp_path, content, name)


def test_a_row_gives_one_paper_and_loses_none(tmp_path):
    write(tmp_path, {"a.pdf": b"", "b.pdf": b""})
    text = "doi,url,MB\n10.1000/A,https://doi.org/10.1000/book,101.5\na.pdf,./a.pdf,\n"
    assert ids_in(tmp_path, text) == ["10.1000/a", "a"]
    with pytest.raises(UsageError, match="line 2: it names 2 papers"):
        ids_in(tmp_path, "paper,supplement\na.pdf,b.pdf")


def test_a_parquet_file_that_is_no_release_or_is_damaged(tmp_path):
    pq.write_table(pa.table({"arxiv_id": ["1501.00010"]}), path := tmp_path / "papers.parquet")
    with pytest.raises(UsageError, match="is no link release: save a list of papers as CSV"):
        read_sources(path)
    path.write_bytes(b"PAR1" + b"\xff" * 8 + path.read_bytes()[12:])
    with pytest.raises(UsageError, match=r"papers\.parquet cannot be read"):
        read_sources(path)


def test_an_error_cell_does_not_make_its_row_a_comment(tmp_path):
    assert ids_in(tmp_path, "n,id\n#REF!,1501.00010\n# left out,1501.00011\n#1501.00012\n") == ["1501.00010"]


def test_a_list_past_a_limit_is_refused_before_it_is_parsed(tmp_path):
    for content in "1501.0001\n" * 2_000_001, "1501.0001\n" + "x" * 2**20:
        with pytest.raises(UsageError, match="at most 1 GiB, in 2,000,000 lines of under 1 MiB"):
            ids_in(tmp_path, gzip.compress(content.encode(), 1), "list.txt.gz")
    pq.write_table(pa.table({"key": pa.nulls(2_000_001)}), tmp_path / "figures.parquet")
    with pytest.raises(UsageError, match="at most 2,000,000 rows"):
        read_sources(tmp_path / "figures.parquet")


def test_ids_kept_as_text_and_lists_that_were_joined(tmp_path):
    assert ids_in(tmp_path, 'id\n\'1501.00010\nid\n"=""1501.00020"""\n') == ["1501.00010", "1501.00020"]


def test_a_choice_in_another_case(tmp_path):
    write(tmp_path, {"m.toml": "prefer = 'LaTeX'\n[arxiv]\ncategories = ['cs.CV']"})
    assert read_sources(tmp_path / "m.toml").manifests[0].prefer == "latex"


def test_venues_and_years_choose_from_a_manifest():
    chosen = read_sources("s2cv", venues=["cvpr", "ECCV"], years=(2019, 2020))
    (manifest,) = chosen.manifests
    assert (list(manifest.semantic_scholar.spellings), manifest.years) == (["CVPR", "ECCV"], (2019, 2020))
    assert (chosen.name, read_sources("s2cv", years=(2019, 2024)).name) == ("s2cv", None)


@pytest.mark.parametrize(
    ("source", "choice", "message"),
    [
        ("s2cv", {"venues": "CVRP"}, "no venue CVRP; it has CVPR, CVPRW"),
        ("ccvf", {"venues": "CVPR"}, "it has none"),
        ("s2cv", {"years": (2020, 2019)}, "from a first to a last"),
        ("1901.00001", {"years": (2019, 2019)}, "from no other source"),
    ],
)
def test_a_choice_that_cannot_be_honoured_is_refused(source, choice, message):
    with pytest.raises(UsageError, match=message):
        read_sources(source, **choice)


def test_a_file_has_one_id_however_its_accents_are_stored(tmp_path):
    write(tmp_path, {"linux/caf\u00e9 1.PDF": b"", "mac/cafe\u0301 1.pdf": b""})
    assert [paper.paper_id for paper in read_sources(tmp_path).papers] == ["caf\u00e9 1"] * 2


def test_unpacked_latex_is_not_passed_over_in_silence(tmp_path, caplog):
    read_sources(write(tmp_path, {"a.tex": "", "b.tex": "", "plot.pdf": b""}))
    (warning,) = caplog.messages
    assert "a.tex is not read" in warning


def test_the_built_in_manifests():
    s2cv, ccvf = read_sources(["s2cv", "CCVF"]).manifests
    assert (len(s2cv.semantic_scholar.spellings), s2cv.years) == (40, (2010, 2022))
    assert (ccvf.arxiv.categories, ccvf.years, ccvf.prefer) == (["cs.CV"], (2010, 2022), "latex")


def test_a_figure_list_as_people_save_it(tmp_path):
    clean = ',paper_id,img_name\n0,1501.00010,"a, b.png"\n1,1501.00010,é.pdf\n2,1501.00010,é.pdf\n'
    saved = "\ufeffFigures\r\n\r\nImg Name;Paper_ID\r\na, b.png;1501.00010\r\n;\r\né.pdf;arXiv:1501.00010\r\n"
    write(tmp_path, {"df_val.csv.gz": gzip.compress(clean.encode()), "Validation.csv": saved})
    for name in "df_val.csv.gz", "Validation.csv":
        ((paper_id, listed),) = read_figure_lists([tmp_path / name]).items()
        assert (paper_id, listed.split, listed.names) == ("1501.00010", "val", {"a, b.png", "é.pdf"})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("train.csv", "paper_id,img_name\n1501.0001,a.png", "line 2: .* spreadsheet"),
        ("figures.csv", "paper_id,img_name\n1501.00010,a.png", "put train or val in the file's name"),
        ("a.csv", "paper_id,img_name,split\n1501.00010,a.png,train\n1501.00010,b.png,val", "both splits"),
        ("train.csv", "id,file\n1501.00010,a.png", "needs a header with the columns paper_id, img_name"),
        ("train.csv", "paper_id,img_name\n", "lists no figure"),
        ("train.csv", "paper_id,img_name\n1501.00010,a, b.png", "line 2: it has more cells than the header"),
        ("train.csv", "paper_id,img_name,Img Name\n1501.00010,a,b", "two columns `img_name`"),
        ("train.csv.gz", "not gzip", "Not a gzipped file"),
    ],
)
def test_a_wrong_figure_list_names_the_cause(tmp_path, name, content, message):
    with pytest.raises(UsageError, match=message):
        read_figure_lists([write(tmp_path, {name: content}) / name])


def test_the_published_figure_lists(shared):
    listed = read_figure_lists(sorted(shared.glob("corpus/cvf/*.csv.gz"))).values()
    for split, papers, rows in ("train", 20_968, 79_281), ("val", 2_330, 9_044):
        sizes = [len(paper.names) for paper in listed if paper.split == split]
        assert (len(sizes), sum(sizes)) == (papers, rows)
