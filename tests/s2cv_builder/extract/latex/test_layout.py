"""Where the graphics and labels of a figure end up."""

import re

import numpy as np
import pytest

from tests.s2cv_builder.extract.latex.sources import (
    WHITE,
    colour_at,
    encode,
    extract,
    figure,
    only_figure,
    quartered,
)

CLASSES = {
    "always.cls": r"\def\maketitle{\twocolumn[\@maketitle]}",
    "optional.cls": r"\def\maketitle{\if@twocolumn\twocolumn[\@maketitle]\fi}",
    "loaded.cls": r"\LoadClass[twocolumn]{article}",
}
QUARTERED = {"q.png": encode(quartered())}


def laid_out(content, preamble=""):
    """`<a .3>` is a graphic that is 0.3 lines wide."""
    content = re.sub(r"<([a-d]) ([\d.]+)>", r"\\includegraphics[width=\2\\linewidth]{\1}", content)
    return only_figure(content, preamble, QUARTERED, max_side_px=400)


def rows(found):
    """The colours at the panels' centres, as they read: `ab/cd`."""
    pixels = found.render()
    lines = {}
    for x0, y0, x1, y1 in sorted(found.panels):
        line = next((middle for middle in lines if y0 < middle < y1), (y0 + y1) / 2)
        lines[line] = lines.get(line, "") + colour_at(pixels, (x0 + x1) / 2, (y0 + y1) / 2)
    return "/".join(lines[middle] for middle in sorted(lines))


def ink(pixels):
    return np.nonzero(pixels.max(axis=2) < 100)


GRIDS = [
    (r"\centering <a .45> <b .45> <c .45> <d .45>", "ab/cd"),
    (r"<a .2><b .2>\\<c .2>\par<d .2>", "ab/c/d"),
    ("<a .6>%\n<b .6>", "ab"),
    (r"\centering <a .5> <b .5>", "a/b"),
    (r"<a .5> <b .5> <c .5> <d .5>", "ab/cd"),
    (r"\centering <a .52>\hspace{-.05\linewidth} <b .52>", "ab"),
    (r"\centerline{<a .6> <b .6>}\centerline{<c .2>}", "ab/c"),
    (r"\resizebox{\linewidth}{!}{<a 1> <b 1>}", "ab"),
    (r"\begin{tabular}{*{2}{c@{}}}<a .7>&<b .7>\\[2pt]\hline<c .7>&<d .7>\\\end{tabular}", "ab/cd"),
    (r"\begin{tabularx}{\linewidth}{XX}<a 1>&<b 1>\tabularnewline<c 1>&<d 1>\end{tabularx}", "ab/cd"),
    (
        r"\newcolumntype{P}[1]{>{\centering}p{#1}}\tabular{P{2cm}P{2cm}}<a 1> <c 1>&<b 1>\endtabular",
        "ab/c",
    ),
    (r"$\begin{array}{cc}<a .2>&<b .2>\\<c .2>&<d .2>\end{array}$", "ab/cd"),
    (r"\minipage{.4\textwidth}<a 1> <c 1>\endminipage\hfill\parbox{.4\textwidth}{<b 1>\\<d 1>}", "ab/cd"),
    (r"\centering\subfigure{ <a .497> }\hfill\subfigure{ <b .497> }", "ab"),
    (r"\centering\subfloat[In]{<a .4>} \subfloat[Out]{<b .4>} \subfloat[In]{<c .4>}", "ab/c"),
    (r"\setlength\unitlength{1cm}\begin{picture}(9,9)\put(0,0){<a .2>}\put(0,5){<b .2>}\end{picture}", "b/a"),
    (r"\tikz{\node (x) {<a .2>}; \node[left=1mm of x] {<b .2>}; \node at ($(x)+(0,3)$) {<c .2>};}", "c/ba"),
    (r"\tikz{\node {<a .2>}; \node at (unknown |- point) {<b .2>};}", "ab"),
    (r"\tikz{\matrix{\node{<a .2>};&\node{<b .2>};\\\node{<c .2>};&\node{<d .2>};\\};}", "ab/cd"),
]


@pytest.mark.parametrize(("content", "expected"), GRIDS)
def test_grids(content, expected):
    assert rows(laid_out(content)) == expected


@pytest.mark.parametrize(
    ("document_class", "environment", "expected"),
    [
        ("{article}", "figure", "ab"),
        ("{IEEEtran}", "figure", "a/b"),
        ("{IEEEtran}", "figure*", "ab"),
        ("{always}", "figure", "a/b"),
        ("{optional}", "figure", "ab"),
        ("{loaded}", "figure", "a/b"),
    ],
)
def test_the_class_sets_the_line_width(document_class, environment, expected):
    body = figure(r"\centering\includegraphics[width=5cm]{a} \includegraphics[width=5cm]{b}")
    (found,) = extract(body.replace("figure", environment), "", CLASSES, document_class).figures
    assert rows(found) == expected


@pytest.mark.parametrize(
    "width",
    [
        "72bp",
        "2.54 true cm",
        r".5\w",
        r"\dimexpr(\w-36bp)*2/3\relax",
        r"\w/4+\half in",
        r"\widthof{\rule{1in}{1pt}}",
        r"2\ht0",
    ],
)
def test_lengths(width):
    preamble = r"\newlength\w \setlength\w{1in}\addtolength\w\w \def\half{0.5}\sbox0{\rule{1pt}{.5in}}"
    assert only_figure(rf"\includegraphics[width={width}]{{a}}", preamble).render().shape == (225, 300, 3)


@pytest.mark.parametrize(
    ("content", "size_px", "corners"),
    [
        (r"\includegraphics[scale=1.8]{q}", (300, 150), "abcd"),
        (r"\includegraphics[width=1in,height=1in]{q}", (300, 300), "abcd"),
        (r"\includegraphics[width=9in,height=.5in,keepaspectratio]{q}", (300, 150), "abcd"),
        (r"\includegraphics[width=1in,angle=90]{q}", (150, 300), "bdac"),
        (r"\includegraphics[angle=-90,width=.5in]{q}", (150, 300), "cadb"),
        (r"\reflectbox{\includegraphics[width=1in]{q}}", (300, 150), "badc"),
        (r"\includegraphics[width=1in,trim=20 0 0 0,clip]{q}", (300, 300), "bbdd"),
        (r"\includegraphics*[width=1in,viewport=0 0 40 10]{q}", (300, 75), "cdcd"),
        (r"\adjincludegraphics[width=1in,Clip={0 0 {.5\width} 0}]{q}", (300, 300), "aacc"),
        (r"\adjustbox{max width=1in}{\includegraphics[scale=9]{q}}", (300, 150), "abcd"),
    ],
)
def test_options(content, size_px, corners):
    pixels = laid_out(content).render()
    assert pixels.shape[1::-1] == size_px
    assert "".join(colour_at(pixels, x, y) for y in (0.1, 0.9) for x in (0.1, 0.9)) == corners


def test_a_slanted_graphic_has_white_corners():
    pixels = laid_out(r"\rotatebox{45}{<a .2>}").render()
    assert (colour_at(pixels, 0.5, 0.5), colour_at(pixels, 0.02, 0.02)) == ("a", WHITE)


def test_panels_are_exactly_where_the_graphics_are():
    found = laid_out(r"<a .25>\hfill<b .5>")
    assert np.allclose(found.panels, [(0, 0.5, 0.25, 1), (0.5, 0, 1, 1)])
    assert found.render().shape == (150, 400, 3)


def test_a_missing_graphic_leaves_its_gap():
    found = laid_out(r"<a .2>\includegraphics[width=.6\linewidth]{absent}<b .2>")
    assert np.allclose([panel[0] for panel in found.panels], [0, 0.8])


@pytest.mark.parametrize(
    "content",
    [
        r"\subfloat[Label]{<a .4>}",
        r"\begin{subfigure}{4cm}<a 1>\caption{Label}\end{subfigure}",
        r"\begin{tabular}{c}<a .4>\\Label\end{tabular}",
        r"\begin{tabular}{cc}\multicolumn{2}{c}{<a .4>}\\\multicolumn{2}{c}{Label}\end{tabular}",
    ],
)
def test_labels_are_centred_below_and_the_caption_is_left_out(content):
    found = laid_out(content)
    pixels = found.render()
    ys, xs = ink(pixels)
    assert ys.min() > found.panels[0][3] * len(pixels)
    assert (xs.min() + xs.max()) / 2 == pytest.approx(pixels.shape[1] / 2, abs=4)
    assert np.ptp(ys) < 0.12 * len(pixels)


def test_a_row_label_is_turned_and_raised():
    found = laid_out(r"\rotatebox[origin=c]{90}{Ground truth} \raisebox{-.5\height}{<a .4>}")
    pixels = found.render()
    ys, xs = ink(pixels)
    assert xs.max() < found.panels[0][0] * pixels.shape[1]
    assert np.ptp(ys) > 4 * np.ptp(xs)
    assert (ys.min() + ys.max()) / 2 == pytest.approx(len(pixels) / 2, abs=12)


def test_overlays_and_frames_are_painted():
    overlay = r"\put(50,0){\colorbox{blue}{\phantom{\rule{30pt}{30pt}}}}"
    content = rf"\begin{{overpic}}[width=100pt]{{a}}{overlay}\end{{overpic}}"
    pixels = laid_out(rf"\fboxsep=0pt\fboxrule=9pt\fcolorbox{{green}}{{white}}{{{content}}}").render()
    assert [colour_at(pixels, x, 0.8) for x in (0.02, 0.3, 0.6)] == ["b", "a", "c"]


@pytest.mark.parametrize(
    "content",
    [
        r"\psfrag{x}[c][c][.8]{y}\labellist\pinlabel{x} at 1 2\endlabellist\extrarowheight1pt G",
        r"\begin{tabu} to \linewidth {X[c]}\SetCell{c}G\\\cdashline{1-1}\Xcline{1-1}{1pt}\end{tabu}",
        r"\begin{adjustwidth*}{0cm}{0cm}\maxsizebox{9cm}{!}{\transparent{1}\pdftooltip{G}{x}}\end{adjustwidth*}",
        r"\begin{pspicture}(0,0)(1,1)\rput(1,1){G}\psline(0,0)(1,1)\end{pspicture}",
        r"\begin{tikzonimage}[width=2cm]{a}\draw (0,0) -- (1,1);\end{tikzonimage}",
    ],
)
def test_the_arguments_of_common_packages_are_not_painted(content):
    found = only_figure(content.replace("G", r"\includegraphics[width=2cm]{a}"))
    np.testing.assert_allclose(found.panels, [(0, 0, 1, 1)], atol=1e-6)


@pytest.mark.parametrize(
    "content",
    [
        r"\stackinset{r}{10bp}{t}{10bp}{SMALL}{LARGE}",
        r"""\begin{pgfpicture}\pgfpathmoveto{\pgfqpoint{1in}{2in}}
            \begin{pgfscope}\pgfsys@transformshift{100bp}{0bp}\pgftext[left,bottom]{LARGE}\end{pgfscope}
            \pgftext[x=190bp,y=90bp,right,top]{SMALL}\end{pgfpicture}""",
    ],
    ids=["stackengine", "matplotlib"],
)
def test_an_inset_is_placed_on_its_picture(content):
    for name, side, file in ("SMALL", 20, "b"), ("LARGE", 100, "a"):
        content = content.replace(name, rf"\includegraphics[width={side}bp,height={side}bp]{{{file}}}")
    np.testing.assert_allclose(only_figure(content).panels, [(0, 0, 1, 1), (0.7, 0.1, 0.9, 0.3)], atol=1e-3)
