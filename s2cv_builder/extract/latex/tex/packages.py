"""What is known of published classes and packages, which archives mostly do not ship."""

_SPRINGER = r"\textwidth=122mm \textheight=193mm"

# TeX that is run in place of the class or package of that name.
STAND_INS = {
    "IEEEtran": r"""\textwidth=516pt \textheight=672pt \columnsep=12pt \twocolumn
        \if@option{onecolumn}{\onecolumn}{} \def\thesection{\Roman{section}} \def\thetable{\Roman{table}}
        \def\thesubsection{\thesection-\Alph{subsection}} \let\ifCLASSINFOpdf\iftrue
        \if@option{compsoc}{\let\ifCLASSOPTIONcompsoc\iftrue \def\thesection{\arabic{section}}
            \def\thesubsection{\thesection.\arabic{subsection}} \def\thetable{\arabic{table}}}{}""",
    # It sets its title again to measure it, so a teaser counts twice and authors step the counter back.
    "ieeeconf": r"""\LoadClass{IEEEtran} \textwidth=7in
        \def\after@title{\silently@{{\let\label\@gobble\def\@teaser{}\@maketitle}}}""",
    "ieeecolor": r"\LoadClass{IEEEtran}",
    "ieeeaccess": r"""\LoadClass{IEEEtran} \textwidth=177mm \columnsep=7mm
        \NewDocumentCommand\Figure{o d() O{} m m}
            {\begin{figure*}\includegraphics[#3]{#4}\caption{#5}\end{figure*}}""",
    "acmart": r"""\textwidth=395pt \textheight=626pt \columnsep=24pt \normal@size=9pt
        \if@option{acmlarge}{\textwidth=452pt}{} \if@option{manuscript}{\textwidth=430pt}{}
        \@for\@format:=sigconf,acmtog,siggraph,sigplan,sigchi\do
            {\if@option{\@format}{\textwidth=506pt \twocolumn}{}
             \if@option{format=\@format}{\textwidth=506pt \twocolumn}{}}""",
    "elsarticle": r"""\textwidth=390pt \columnsep=18pt \if@option{3p}{\textwidth=468pt}{}
        \if@option{5p}{\textwidth=522pt \twocolumn}{}
        \g@addto@macro\appendix{\counterwithin{equation}{section}
            \def\thefigure{\Alph{section}.\arabic{figure}}\def\thetable{\Alph{section}.\arabic{table}}}""",
    "vgtc": r"\textwidth=7.125in \columnsep=0.17in \normal@size=9pt \twocolumn",
    "llncs": _SPRINGER,
    "svjour3": _SPRINGER + r"\if@option{twocolumn}{\textwidth=174mm \columnsep=6mm}{}",
    "bmvc2k": r"\textwidth=128mm \textheight=195mm \def\bmvaOneDot{\onedot}",
    "revtex4": r"\textwidth=510pt \columnsep=18pt \if@option{reprint}{\twocolumn}{}",
    "revtex4-1": r"\LoadClass{revtex4}",
    "revtex4-2": r"\LoadClass{revtex4}",
    "report": r"""\counterwithin{figure}{chapter} \counterwithin{table}{chapter}
        \counterwithin{equation}{chapter} \counterwithin{section}{chapter} \def\top@level{chapter}
        \def\thefigure{\ifnum\c@chapter>0 \thechapter.\fi\arabic{figure}}""",
    **dict.fromkeys(["book", "scrbook", "scrreprt", "memoir", "extreport"], r"\LoadClass{report}"),
    "geometry": r"\textwidth=430pt \geometry{\package@options}",
    "fullpage": r"\textwidth=6.5in \textheight=9in",
    "a4wide": r"\textwidth=460pt",
    "subfigure": r"""\@ifpackageloaded{subcaption}{}
        {\let\subfigure\subfloat \def\endsubfigure{} \def\thesubfigure{(\alph{subfigure})}}""",
    "subcaption": r"""\let\subfigure\either@subfigure \def\endsubfigure{\endminipage}
        \def\subref@format{simple} \captionsetup[sub]{\package@options}
        \@ifpackageloaded{subfig}{}{\def\sub@float{\reserve@number\subfloat@}}""",
    "subfig": r"\def\sub@float{\subfloat@} \captionsetup[sub]{\package@options}",
}

# Copies of these are often shipped. They define nothing that a figure needs, and some would never finish.
UNREAD = frozenset(
    """algorithm algorithm2e algorithmic algorithmicx algpseudocode amsmath array authblk axessibility
    balance booktabs breakurl caption caption2 caption3 cite cleveref color cuted cvpr_eso enumitem epsf
    epsfig eso-pic etoolbox everyshi fancyhdr float flushend framed graphics graphicx hyperref iccv_eso lineno
    listings makecell microtype multicol multirow natbib overpic psfig ruler silence siunitx soul stfloats
    tabularx times ulem url wacv_eso wrapfig xcolor xspace""".split()  # noqa: SIM905
)
