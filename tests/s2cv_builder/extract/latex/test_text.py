import pytest

from tests.s2cv_builder.extract.latex.sources import extract, figure

PREAMBLE = r"""
\newcommand{\method}{Net\xspace} \newcommand{\loss}[1]{\ensuremath{\mathcal{L}_{#1}}} \def\ap{AP}
\DeclareMathOperator*{\argmax}{argmax} \newacronym{gt}{GT}{ground truth}
\makeatletter \DeclareRobustCommand\onedot{\futurelet\@let@token\@onedot}
\def\@onedot{\ifx\@let@token.\else.\null\fi\xspace} \def\etal{\emph{et al}\onedot} \makeatother
"""

CAPTIONS = [
    (
        r"\textbf{Bold \emph{nested}.} {\small\color{red}Red} \textcolor[rgb]{1,0,0}{too}",
        "Bold nested. Red too",
    ),
    (r"\method beats \method, \etal say, \etal. And \ap@50", "Net beats Net, et al. say, et al. And AP@50"),
    ("One% gone\n  word, 5\\% \\& more\\\\ next~line", "Oneword, 5% & more next line"),
    (r"``Quoted'' -- it's---so\ldots", "“Quoted” – it’s—so…"),
    (r"Na\"{\i}ve Fr\'echet \v{S}t\o p \ss", "Naïve Fréchet Štøp ß"),
    (r"$\alpha = 0.5$, $256 \times 256$, $x_i^2 \leq 10^{-3}$", "α = 0.5, 256×256, xᵢ² ≤ 10⁻³"),
    (r"\loss{rec}, $I_\text{gt}$, $\hat{y} \in \mathbb{R}^{n}$, $90^\circ$", "L_rec, I_gt, ŷ ∈ ℝⁿ, 90°"),
    (r"$\frac{a+b}{2}$, $\sqrt{x}$, $\left(\log p\right)$, 2$^{nd}$", "(a+b)/2, √x, (log p), 2nd"),
    (r"Ours~\cite{x}, theirs (\citep[p.~2]{y}) and\cite{z} more\footnote{No.}", "Ours, theirs and more"),
    (
        r"\label{x}\protect\url{http://x.org/a_b%20c} \href{http://x.org/#y}{link}",
        "http://x.org/a_b%20c link",
    ),
    (r"\vspace{-2mm}\gls{gt} at \SI{5}{\milli\meter} \verb|a_%|", "GT at 5 mm a_%"),
    (r"Step \tikz\node[circle,draw]{2}; of Li et al.\@ \citeA{x}", "Step 2 of Li et al."),
    (
        r"\looseness-1 Input {\tt [CLS]} \raise1pt\hbox{at} \SIrange{1}{2}{\celsius}",
        "Input [CLS] at 1 to 2 °C",
    ),
    (r"\sbox0{\rule{3pt}{2pt}}\the\wd0{} by \the\ht0", "3pt by 2pt"),
    (r"\setlength\parskip{\iftrue.5\else.3\fi\tabcolsep}\the\parskip\ifnum1=2\else!\fi", "3pt!"),
    (r"\hypertarget{x}{A} \begin{CJK*}{UTF8}{gbsn}图\end{CJK*} \foreignlanguage{german}{ab}", "A 图 ab"),
    (r"\tolerance=500 Examples", "Examples"),
    (r"\unknown{Kept} \tikz{\draw (0,0) -- (1,1);} \ding{51} \textcircled{1}", "Kept ✓ (1)"),
]


@pytest.mark.parametrize(("source", "expected"), CAPTIONS)
def test_captions(source, expected):
    assert extract(figure(caption=source), PREAMBLE).figures[0].caption == expected


def test_references_in_captions_are_resolved():
    caption = r"\ref{sub} \subref{sub} \cref{sec} \eqref{eq} \autoref{tab} \Cref{one,sub} \ref{absent}"
    body = figure(caption=caption + r"\label{one}") + figure(r"\subfloat[]{}\subfloat[]{\label{sub}}")
    body += r"""\section{S}\subsection{S}\label{sec} \begin{align}x\\y\nonumber\\z\label{eq}\end{align}
        \begin{table}\caption{T}\label{tab}\begin{tabular}{c}1\end{tabular}\end{table}"""
    assert extract(body).figures[0].caption == "2b (b) Section 1.1 (2) Table 1 Figures 1 and 2b"


@pytest.mark.parametrize(
    ("package", "printed"),
    [("{subcaption}", "a"), ("[subrefformat=parens]{subcaption}", "(a)"), ("{subfig}", "(a)")],
)
def test_a_reference_to_a_part_has_its_packages_form(package, printed):
    body = figure(r"\subfloat[]{\label{x}}", r"\subref{x}")
    assert extract(body, r"\usepackage" + package).figures[0].caption == printed


def test_mentions():
    body = r"""\section{Results} First. As Fig.~\ref{one} shows~\cite{x}, it works, \eg here.
        Not this one. % Nor \ref{one}.
        FIGURES
        \Cref{one,sub} agree.

        See \figref{sub}"""
    figures = figure(caption=r"Unlike \ref{sub}.\label{one}") + figure(r"\subfloat[]{\label{sub}}")
    first, second = extract(body.replace("FIGURES", figures), r"\def\figref#1{Figure~\ref{#1}}").figures
    assert first.mentions == ("As Fig. 1 shows, it works, e.g. here.", "Figures 1 and 2a agree.")
    assert second.mentions == ("Figures 1 and 2a agree.", "See Figure 2a")
