"""Which caption goes with which graphics, and the number that it gets."""

import re

import pytest

from s2cv_builder.errors import RenderError
from tests.s2cv_builder.extract.latex.sources import extract, figure, only_figure, plain, summary

PROSE = "This sentence is long enough to be running text, and no label of any figure.\n\n"


def spelled(source):
    """`<a>` is a graphic, `<.>` a caption, `<name:` and `:name>` an environment."""
    source = re.sub(
        r"<([a-d])>", r"\\includegraphics[width=2cm]{\1}", source.replace("<.>", r"\caption{Text}")
    )
    return re.sub(r":([\w*]+)>", r"\\end{\1}", re.sub(r"<([\w*]+):", r"\\begin{\1}", source))


PAIRINGS = [
    (r"<figure:<a><.><b><c><.>:figure>", "1:a 2:bc"),
    (r"<figure:<.><a><.><b>:figure>", "1:a 2:b"),
    (r"<figure:<a><center:<b><.>:center><c>:figure>", "1:abc"),
    (r"<figure:<minipage:{4cm}<a><.>:minipage><minipage:{4cm}<.><b>:minipage>:figure>", "1:a 2:b"),
    (r"<figure:\parbox{4cm}{<a>}\parbox{4cm}{<.>}\parbox{4cm}{<b>}\parbox{4cm}{<.>}:figure>", "1:a 2:b"),
    (r"<figure:\parbox{4cm}{<a>}\parbox{4cm}{<b>}\\ \parbox{4cm}{<.>}\parbox{4cm}{<.>}:figure>", "1:a 2:b"),
    (r"<figure:<tabular:{p{4cm}p{4cm}}<a>&<b>\\<.>&<.>:tabular>:figure>", "1:a 2:b"),
    (r"<figure:{\captionof{table}{T}}<tabular:{c}1:tabular><a><.>:figure>", "1:a"),
    (r"<figure:<a><.><tabular:{c}<b>:tabular>\captionof{table}{T}:figure>", "1:a"),
    (r"<table:<.><tabular:{c}1:tabular><a>\captionof{figure}{F}:table><figure:<b><.>:figure>", "1:a 2:b"),
    (r"<table:<.><tabular:{c}<a>:tabular>:table><algorithm:<.>:algorithm>", ""),
    (r"<table:\makeatletter\def\@captype{figure}<a><.>:table>", "1:a"),
    (
        r"\def\x{<a>}\def\y{\x}<table:<tabular:{c}\y:tabular>\captionof{figure}{F}:table>",
        "1:a",
    ),
    (r"<figure:<floatrow:\ffigbox{<a>}{<.>}\ffigbox[\FBwidth]{<.>}{<b>}:floatrow>:figure>", "1:a 2:b"),
    (r"\newfloatcommand{x}{table}[][]<figure:\ffigbox{<a>}{<.>}\x{<b>}{<.>}:figure>", "1:a"),
    (r"<figure:<subfloatrow:\ffigbox{<a>}{<.>}:subfloatrow><.>:figure>", "1:a"),
    (r"<figure:<subcaptiongroup:<a>\phantomcaption:subcaptiongroup><.>:figure>", "1:a"),
    (r"<wrapfloat:{figure}{r}{4cm}<a>\captionbelow{F}:wrapfloat><table:<b>\figcaption{F}:table>", "1:a 2:b"),
    (r"<figure:\captionbox{F}[4cm]{<a>}\captionbox{F}{<b>}:figure>", "1:a 2:b"),
    (r"<wrapfigure:[9]{r}{4cm}<a><.>:wrapfigure><sidewaysfigure:<b><.>:sidewaysfigure>", "1:a 2:b"),
    (r"<SCfigure:[][t]<a><.>:SCfigure><teaserfigure:<b><.>:teaserfigure>", "1:a 2:b"),
    ("<table:<.><tabular:{cc}" + "1 & 2 \\\\" * 30 + ":tabular><a>\\captionof{figure}{F}:table>", "1:a"),
    (
        r"\def\x{<a>}<figure:<tikzpicture:" + r"\draw (0,0);" * 40 + r"\node{\x};:tikzpicture><.>:figure>",
        "1:a",
    ),
    (r"<figure:<tikzpicture:" + r"\foreach\x in {1,...,999}" * 20 + r"{}:tikzpicture><.>:figure>", "1:"),
    (r"<unknownfigure:<a><.>:unknownfigure>", "1:a"),
    (rf"<d>{PROSE}<center:<a>:center>\captionof{{figure}}{{F}}{PROSE}<c>", "1:a"),
    (r"\title{<d>}\twocolumn[{\renewcommand\twocolumn[1][]{#1}\maketitle<a>\captionof{figure}{F}}]", "1:a"),
    (r"\twocolumn[{\maketitle<center:\captionsetup{type=figure}<a><.>:center>}]", "1:a"),
    (
        r"\makeatletter\g@addto@macro\@maketitle{<a>\captionof{figure}{F}}<figure:<b><.>:figure>\maketitle",
        "1:b 2:a",
    ),
    (r"\let\old\@maketitle\renewcommand\@maketitle{\old<a>\captionof{figure}{F}}\maketitle\maketitle", "1:a"),
    (
        r"\let\old\twocolumn\renewcommand\twocolumn[1][]{\old[{#1}{<a>\captionof{figure}{F}}]}\maketitle",
        "1:a",
    ),
    (r"\xapptocmd\@maketitle{<a>\captionof{figure}{F}}{}{}<figure:<b><.>:figure>\maketitle", "1:b 2:a"),
    (r"\let\row\tabular\let\endrow\endtabular<figure:<row:{c}<a>:row><.><b><.>:figure>", "1:a 2:b"),
    (r"\begin{\unknown}\end{\unknown}<figure:<a><.>:figure>", "1:a"),
    (r"\teaser{<a><.>}\maketitle<strip:<b>\captionof{figure}{F}:strip>", "1:a 2:b"),
    (r"<figure:<a><.>\end{itemize}}<center:<b>:figure><figure:<c><.>:figure>", "1:ab 2:c"),
]

NUMBERINGS = [
    (r"<figure:<a>:figure><figure:<b>\caption*{F}:figure><figure:<c><.>:figure>", "1:c"),
    (r"<figure:<a><.>:figure><figure:\ContinuedFloat<b><.>:figure><figure:<c><.>:figure>", "1:a 1:b 2:c"),
    (r"\addtocounter{figure}{4}\renewcommand\thefigure{S\arabic{figure}}<figure:<a><.>:figure>", "S5:a"),
    (
        r"<figure:<a><.>:figure>\appendix\counterwithin{figure}{section}\section{S}\section*{S}<figure:<b><.>:figure>",
        "1:a A.1:b",
    ),
    (r"\def\thefigure{\Roman{figure}}\setcounter{figure}{3}<figure:<a><.>:figure>", "IV:a"),
    (r"<figure:<subfigure:{3cm}<a><.>:subfigure><subfigure:[t]{3cm}<b><.>:subfigure><.>:figure>", "1:ab"),
    (r"<figure:<.>\subcaptionbox{S}{<a>}:figure><figure:\subfloat[S]{<b>}<.>:figure>", "1:a 2:b"),
    (r"<figure:\subcaptionbox{S}{<a>}:figure><figure:<b><.>:figure>", "2:b"),
    (r"<figure:<a><.>\subcaptionbox{S}{<b>}:figure><figure:<c><.>:figure>", "1:ab 2:c"),
    (r"<figure:\subcaptionbox{S}{<a>}\addtocounter{figure}{-1}\captionof{figure}{F}:figure>", "1:a"),
    (r"<figure:<subfigure:{3cm}<a>\captionof{figure}{S}:subfigure><.>:figure>", "1:a"),
    (
        r"<figure:{<a>\captionof{subfigure}{S}}{<b>\captionof{subfigure}{S}}\captionof{figure}{F}:figure>",
        "1:ab",
    ),
    (r"<figure:\subfloat[S]{<a>}:figure><figure:<b><.>:figure>", "1:b"),
    (r"<table:<subtable:{3cm}<.>:subtable><.>:table><figure:<b><.>:figure>", "1:b"),
]


@pytest.mark.parametrize(("source", "expected"), PAIRINGS + NUMBERINGS)
def test_pairing_and_numbering(source, expected):
    assert summary(extract(spelled(source))) == expected


@pytest.mark.parametrize(
    "preamble",
    [
        r"<teaserfigure:<a><.>:teaserfigure>",
        r"\date{<a>\captionof{figure}{F}}",
        r"\author{<a>\captionof{figure}{F}}\author{Second}",
        r"\anyfield{<a>\captionof{figure}{F}}\anyfield{<c>}",
        r"\def\maketitlehookd{<a>\captionof{figure}{F}}",
        r"\patchcmd\@maketitle{\vskip}{<a>\captionof{figure}{F}}{}{}\patchcmd\x{}{<c>\caption{#1}}{}{}",
        r"\AddToHook{cmd/@maketitle/after}{<a>\captionof{figure}{F}}",
    ],
)
def test_a_teaser_in_the_preamble_is_printed_with_the_title(preamble):
    body = spelled(r"\maketitle<figure:<b><.>:figure>\maketitle")
    assert summary(extract(body, spelled(preamble))) == "1:a 2:b"


@pytest.mark.parametrize(
    ("document_class", "body", "number"),
    [("{report}", r"\chapter{C}\chapter{C}", "2.1"), ("[5p]{elsarticle}", r"\appendix\section{S}", "A.1")],
)
def test_the_class_numbers_figures(document_class, body, number):
    assert summary(extract(body + figure(), document_class=document_class)) == f"{number}:a"


@pytest.mark.parametrize(
    ("preamble", "correction"),
    [(r"\g@addto@macro\@maketitle", r"\addtocounter{figure}{-1}"), (r"\IEEEaftertitletext", "")],
)
def test_ieeeconf_counts_a_teaser_in_its_title_twice(preamble, correction):
    teaser = spelled(r"{<b>\captionof{figure}{F}\label{x}}")
    body = r"\maketitle" + correction + figure(caption=r"\ref{x}")
    extraction = extract(body, preamble + teaser, document_class="{ieeeconf}")
    assert (summary(extraction), extraction.figures[1].caption) == ("1:b 2:a", "1")


@pytest.mark.parametrize(("option", "second_panel_at"), [("nobeforeafter", (0.5, 0)), ("", (0, 0.5))])
def test_colour_boxes_have_their_width(option, second_panel_at):
    preamble = r"\newtcolorbox{cell}[1][]{width=2cm,#1}"
    cell = rf"<cell:[{option}]\includegraphics[width=\textwidth]{{a}}:cell>"
    assert only_figure(spelled(cell * 2), preamble).panels[1][:2] == pytest.approx(second_panel_at, abs=0.02)


@pytest.mark.parametrize(
    ("preamble", "content"),
    [
        ("", r"<subfigure:{3cm}<a>\caption{In}:subfigure><minipage:{3cm}<b>\subcaption{Out}:minipage>"),
        ("", r"\subfloat[In]{<a>}\subfloat[Listed][Out]{<b>}\subfloat{<c>}"),
        ("", r"\subcaptionbox{In}[3cm]{<a>}\subcaptionbox{Out\label{x}}{<b>}"),
        (r"\usepackage{subfigure}", r"\subfigure[In]{<a>}<subfigure:[Out]{<b>}:subfigure>"),
    ],
)
def test_subcaptions(preamble, content):
    assert only_figure(spelled(content), preamble).subcaptions == ("(a) In", "(b) Out")


def test_what_gives_no_image_says_why():
    body = figure(r"\tikz\draw (0,0) circle (1);") + figure(r"\includegraphics{absent}")
    extraction = extract(body + spelled("<figure:<b>:figure>"))
    assert extraction.notes == ("no caption for b", "figure 2: graphics file not in the archive: absent")
    for found, reason in zip(extraction.figures, ["TeX draws it", "absent"], strict=True):
        assert not found.panels
        with pytest.raises(RenderError, match=reason):
            found.render()


def test_an_animation_lists_its_frames_and_shows_the_first():
    frames = {f"f{index:02}.png": plain() for index in (9, 10, 11)}
    found = only_figure(r"\animategraphics[width=2cm]{5}{f}{09}{11}", files=frames)
    assert (found.graphics, len(found.panels)) == (tuple(frames), 1)


def test_one_sample_per_graphics_file():
    content = spelled(
        r"\includegraphics[trim=9 9 9 9,clip]{a}\includegraphics{big}<a>\includegraphics{absent}"
    )
    figures = extract(
        figure(content), files={"big.png": plain(size=(400, 100))}, unit="graphic", max_side_px=200
    ).figures
    assert [(found.number, found.caption, found.graphics, found.render().shape) for found in figures] == [
        ("1", "A caption.", ("a.png",), (30, 40, 3)),
        ("1", "A caption.", ("big.png",), (50, 200, 3)),
    ]
