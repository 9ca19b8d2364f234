"""Macros, conditionals and files: which figures a source has, and which graphics they show."""

import pytest

from s2cv_builder.errors import Cause, PaperError
from s2cv_builder.settings import Limits
from tests.s2cv_builder.extract.latex.sources import (
    document,
    extract,
    figure,
    only_figure,
    pdf,
    plain,
    summary,
)

A, B, C = (figure(rf"\includegraphics{{{name}}}") for name in "abc")

HIDING = [
    "% B",
    r"\iffalse B \ifx\x\y\else B \fi \fi",
    r"\iffalse \newif\ifnew \ifthenelse{1=1}{}{} $\iff$ B \fi",
    r"\iftrue\else B \fi",
    r"\if0 B \fi",
    r"\unless\iftrue B \fi",
    r"\newif\iflong \longtrue\longfalse \iflong B \fi",
    r"\ifCLASSOPTIONdraft B \fi",
    r"\ifdefined\absent B \fi \ifx\absent\undefined\else B \fi",
    r"\def\mode{2}\ifnum\mode=1 B \fi \ifcase\mode B \or B \or\else B \fi",
    r"\let\seen\relax\ifx\seen\undefined B \fi \expandafter\ifx\csname new\endcsname\relax\else B \fi",
    r"\ifdim\linewidth<1cm B \fi",
    r"\newtoggle{x}\toggletrue{x}\iftoggle{x}{}{B}",
    r"\newboolean{x}\ifthenelse{\boolean{x}\or\not\equal{p}{p}}{B}{}",
    r"\ifnumgreater{2}{1+1}{B}{}\deleted{B}",
    r"\IfFileExists{absent.png}{B}{}",
    "\\begin{comment}\nB \\end{itemize}{\n\\end{comment}",
    r"\begin{verbatim} B \end{verbatim} \verb|\iffalse%|",
    r"\excludecomment{draft}\begin{draft} B \end{draft}",
    r"\newenvironment{draft}{\comment}{\endcomment}\begin{draft} B \end{draft}",
    r"\newcommand{\comment}[1]{}\comment{B}",
    r"\providecommand{\comment}[1]{}\comment{B}",
    r"\ifcsdef{absent}{B}{}\providebool{x}\notbool{x}{}{B}",
    r"\if\relax\detokenize{\bf x}\relax B \fi \@for\x:=\empty\do{B}",
    r"\newcommand{\unused}{B}",
    r"\newtoggle{x}\toggletrue{x}\ifboolexpr{togl{x} and not (bool{y} or test{\ifdef\x})}{}{B}",
    r"\ifboolexpr{test{\ifdef\par} and bool{y}}{B}{}",
    r"\def\v{final}\ifnum\pdfstrcmp{\v}{final}=0 \else B \fi \IfSubStr{\v}{draft}{B}{}",
    r"\def\v{1}\ifdefvoid\v{B}{}\ifcsstring{v}{2}{B}{}\ifcsempty{v}{B}{}\ifdimless{2pt}{1pt}{B}{}",
    r"\IfPackageLoadedTF{absent}{B}{}",
    r"\NewDocumentEnvironment{draft}{+b}{}{}\begin{draft} B \end{draft}",
    r"\excludeversion{draft}\begin{draft} B \end{draft}",
    r"\newcommand{\hide}{\begin{comment}}",
]


@pytest.mark.parametrize("hiding", HIDING)
def test_hidden_figures_take_no_number(hiding):
    body = hiding.replace("B", B.replace("\n", " ")) + "\n" + A + r"\end{document}" + C
    assert summary(extract(body)) == "1:a"


HAZARDS = [
    r"\renewcommand\cite[1]{~\autocite{#1}}\cite{x}",
    r"\let\cite\citep \cite{x}",
    r"\renewcommand\subfloat{\subfigure}\subfloat{x}",
    r"\loop\unless\ifeof\list\read\list to\x\repeat",
    r"\whiledo{\value{page}<3}{\newpage}",
    r"\unknown[0, 1)",
    r"\begin{unknown}[0, 1)\end{unknown}",
]


@pytest.mark.parametrize("hazard", HAZARDS)
def test_what_tex_gets_past_costs_no_figure(hazard):
    assert summary(extract(hazard + A + "(0, 1]")) == "1:a"


MACROS = [
    (r"\newcommandx\im[2][2=b]{\includegraphics{#1}\includegraphics{#2}}", r"\im{a}"),
    (r"\newcommandtwoopt\im[2][c][b]{\includegraphics{#1}\includegraphics{#2}}", r"\im[a]"),
    (r"\csedef{x}{a}\letcs\y{x}\cslet{im}\includegraphics", r"\im{\y}\im{b}"),
    ("", r"\gridline{\fig{a}{2cm}{(a)}}\plotfiddle{b}{1in}{0}{50}{50}{0}{0}"),
    (r"\newcommand{\im}[2][1]{\includegraphics[width=#1cm]{#2}}", r"\im{a}\im[2]{b}"),
    (r"\def\pair#1/#2.{\includegraphics{#1}\includegraphics{#2}}", r"\pair a/b."),
    (r"\let\ig\includegraphics \renewcommand\includegraphics[1]{\ig{#1}\ig{b}}", r"\includegraphics{a}"),
    (
        r"\NewDocumentCommand\im{s O{a} m}{\includegraphics{#2}\IfBooleanT{#1}{\includegraphics{#3}}}",
        r"\im*{b}",
    ),
    (r"\newcommand\define[1]{\def\im##1{\includegraphics{#1}\includegraphics{##1}}}", r"\define{a}\im b"),
    (r"\def\x{a}\edef\y{\x}\def\x{b}", r"\includegraphics{\y}\includegraphics{\x}"),
    (r"\def\x{b}", r"{\def\x{a}\includegraphics{\x}}\includegraphics{\x}"),
    (
        r"\expandafter\def\csname n1\endcsname{a}",
        r"\includegraphics{\csname n1\endcsname}\includegraphics{b}",
    ),
    ("", r"\foreach \x in {a,b}{\includegraphics{\x}}"),
    (r"\def\names{1/a, 2/b}", r"\foreach \i/\x [count=\n] in \names {\includegraphics{\x}}"),
    (r"\newcounter{i}", r"\foreach \n in {1,...,2}{\setcounter{i}{\n}\includegraphics{\alph{i}}}"),
    ("", r"\foreach \i [evaluate=\i as \n using int(\i+1)] in {0,1}{\includegraphics{\@alph\n}}"),
    ("", r"\pgfplotsinvokeforeach{a,b}{\includegraphics{#1}}"),
    (r"\def\do#1{\includegraphics{#1}}", r"\docsvlist{a, b,}"),
    (r"\let\plain\fbox \let\D\def \D\x{b}", r"\plain{\includegraphics{a}}\includegraphics{\x}"),
    (r"\newcounter{i}", r"\forloop{i}{1}{\value{i}<3}{\includegraphics{\alph{i}}}"),
    (r"\newcount\n", r"\loop\advance\n by 1 \includegraphics{\@alph\n}\ifnum\n<2 \repeat"),
    (r"\newsavebox\x \sbox\x{\includegraphics{a}}", r"\setbox0=\hbox{\includegraphics{b}}\usebox\x\box0"),
    ("", r"\phantom{\includegraphics{c}}\epsfig{file=a,width=1cm}\epsfxsize=1cm\epsfbox{b}"),
    ("", r"\begin{overpic}[width=2cm]{a}\put(5,5){\adjincludegraphics{b}}\end{overpic}"),
    ("", r"\begin{tikzpicture}\node{\includegraphics{a}};\draw (1,1) node{\pgfimage{b}};\end{tikzpicture}"),
    (
        "",
        r"\tikz{\begin{axis}\addplot graphics[xmin=0] {a};\end{axis}}\pgfimage{b}",
    ),
    ("", "\\includegraphics% why\n  [width=1cm]\n  {a.eps}\\includegraphics{ B.PNG }"),
]


@pytest.mark.parametrize(("preamble", "content"), MACROS)
def test_graphics_behind_macros(preamble, content):
    assert only_figure(content, preamble).graphics == ("a.png", "b.png")


@pytest.mark.parametrize(
    ("preamble", "body"),
    [
        (r"\newcommand\fig[2]{\begin{figure}\includegraphics{#1}\caption{#2}\end{figure}}", r"\fig{a}{Text}"),
        (r"\def\bfig{\begin{figure}}\def\efig{\end{figure}}", r"\bfig\includegraphics{a}\caption{Text}\efig"),
        (
            r"\newenvironment{fig}[1]{\def\text{#1}\begin{figure*}}{\caption{\text}\end{figure*}}",
            r"\begin{fig}{Text}\includegraphics{a}\end{fig}",
        ),
        (
            r"\NewEnviron{fig}[1]{\figure\BODY\caption{#1}\endfigure}",
            r"\begin{fig}{Text}\includegraphics{a}\end{fig}",
        ),
        (
            r"\NewDocumentEnvironment{fig}{m +b}{\begin{figure}#2\caption{#1}\end{figure}}{}",
            r"\begin{fig}{Text}\includegraphics{a}\end{fig}",
        ),
        (r"\renewenvironment{figure}[1][]{\@xfloat{figure}[#1]}{\end@float}", figure(caption="Text")),
        (r"\def\caption{\refstepcounter\@captype\@dblarg{\@caption\@captype}}", figure(caption="Text")),
        (r"\unknownpatch{\figure}{\caption}", figure(caption="Text")),
    ],
)
def test_whole_figures_behind_macros(preamble, body):
    (found,) = extract(body, preamble).figures
    assert (found.number, found.graphics, found.caption) == ("1", ("a.png",), "Text")


def test_includeonly():
    files = {"one.tex": A, "two.tex": B, "three.tex": C, "on.tex": C}
    body = r"\include{on}\include{one}\include{two}\include{three}"
    assert summary(extract(body, r"\includeonly{one, two}", files)) == "1:a 2:b"


def test_input_chains():
    files = {
        "parts/one.tex": A + r"\input parts/two.tex \endinput" + C,
        "parts/two.tex": B + r"\input{parts/one}",
        "whole.tex": document(C, r"\usepackage{x}", "[main]{subfiles}"),
    }
    extraction = extract(r"\include{parts/one}\input{absent}\subfile{whole}" + A, files=files)
    assert summary(extraction) == "1:a 2:b 3:c 4:a"
    assert extraction.notes == ("parts/one.tex includes itself", "input file not in the archive: absent")


@pytest.mark.parametrize(
    ("preamble", "content", "path"),
    [
        (r"\graphicspath{{absent/}{./figs/}}", r"\includegraphics{x}", "figs/x.pdf"),
        (
            r"\graphicspath{{figs/}}\DeclareGraphicsExtensions{.jpg,.pdf}",
            r"\includegraphics{x}",
            "figs/x.jpg",
        ),
        ("", r"\includegraphics{{figs/y_0.5}.png}", "figs/y_0.5.png"),
        ("", r"\includegraphics{figs//y\_0.5}", "figs/y_0.5.png"),
        ("", r'\includegraphics{"figs/two words"}', "figs/two words.png"),
        ("", r"\import{figs/}{drawing.pdf_tex}", "figs/x.pdf"),
        ("", r"\input{figs/here}", "figs/x.jpg"),
    ],
)
def test_finding_graphics(preamble, content, path):
    files = {"figs/x.jpg": plain(kind="JPEG"), "figs/x.pdf": pdf("a")}
    files |= {"figs/y_0.5.png": plain(), "figs/two words.png": plain()}
    files["figs/drawing.pdf_tex"] = r"\begin{picture}(1,1)\put(0,0){\includegraphics{x.pdf}}\end{picture}"
    files["figs/here.tex"] = r"\includegraphics{\currfiledir x.jpg}"
    assert only_figure(content, preamble, files).graphics == (path,)


def test_a_style_file_gives_macros_but_cannot_replace_the_kernel():
    style = r"""\newif\iffinal \DeclareOption{final}{\finaltrue}\ProcessOptions\relax
        \iffinal\newcommand\method{Ours}\fi \def\caption{\internal}\renewenvironment{figure}{}{}
        \AtBeginDocument{\let\includegraphics\internal} \begingroup"""
    (found,) = extract(figure(caption=r"\method"), r"\usepackage[final]{mine}", {"mine.sty": style}).figures
    assert (found.caption, found.graphics) == ("Ours", ("a.png",))


def test_a_teaser_in_an_edited_class():
    files = {"llncs.cls": rf"\def\@maketitle{{\@title {A}}}"}
    assert summary(extract(r"\maketitle" + B, files=files, document_class="{llncs}")) == "1:a 2:b"


def test_a_teaser_that_the_class_stores_for_its_title():
    style = r"\newcommand\banner[1]{\def\@banner{#1}} \def\maketitle{\@head} \def\@head{\@title\@banner}"
    preamble = r"\title{\includegraphics{d}}\banner{\includegraphics{a}\caption{Text}}"
    assert summary(extract(r"\maketitle" + B, preamble, {"lab.cls": style}, "{lab}")) == "1:a 2:b"


def test_a_copy_of_a_published_package_is_not_read():
    files = {"mine.sty": "% Under the LaTeX Project Public License.\n\\def\\x{\\x\\x}\\x"}
    assert extract(A, r"\usepackage{mine}", files).notes == ()


def test_a_style_file_that_loops_is_skipped():
    extraction = extract(A, r"\usepackage{mine}", {"mine.sty": r"\def\x{\x\x}\x"})
    assert summary(extraction) == "1:a"
    assert "skipped" in extraction.notes[0]


RUNAWAYS = {
    "recursion": r"\def\x{\x y}\x",
    "tail recursion": r"\def\x{\x}\x",
    "doubling": r"\def\x#1{\x{#1#1}}\x{y}",
    "long range": r"\foreach\x in {1,...,99999999}{}",
    "nested boxes": r"\mbox{" * 200,
    "nested names": r"\csname" * 2000,
    "doubling box": r"\loop\sbox0{\usebox0\usebox0}\iftrue\repeat",
}


@pytest.mark.parametrize("body", RUNAWAYS.values(), ids=RUNAWAYS)
def test_runaways_are_refused(body):
    with pytest.raises(PaperError) as caught:
        extract(body)
    assert caught.value.cause is Cause.OVER_LIMIT


def test_the_macro_depth_is_a_setting():
    chain = r"\def\x{\y.}\def\y{\z.}\def\z{\w.}\def\w{\v.}\def\v{\u.}\def\u{\t.}\def\t{\s.}\def\s{.}"
    assert extract(figure(caption=r"\x"), chain).figures[0].caption == "." * 8
    with pytest.raises(PaperError, match="deeper than 7"):
        extract(r"\x", chain, limits=Limits(macro_depth=7))


def test_nothing_is_executed_or_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    body = r'\immediate\write18{touch x}\input{|"touch y"}\newwrite\f\immediate\openout\f=z ' + A
    assert summary(extract(body)) == "1:a"
    assert not any(tmp_path.iterdir())
