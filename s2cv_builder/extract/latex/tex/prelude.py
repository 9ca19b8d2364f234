"""LaTeX and its common packages, as far as figures and plain text need them, written in TeX."""

# Style files cannot redefine these: their versions rest on internals that are not modelled.
KERNEL = r"""
\def\@empty{} \def\empty{} \def\space{ } \def\protect{} \def\long{} \def\protected{} \def\outer{}
\def\@gobble#1{} \def\@gobbletwo#1#2{} \def\@firstofone#1{#1}
\def\@firstoftwo#1#2{#1} \def\@secondoftwo#1#2{#2} \def\real#1{#1}
\def\@namedef#1{\expandafter\def\csname#1\endcsname} \def\@nameuse#1{\csname#1\endcsname}
\let\csdef\@namedef \let\csuse\@nameuse \def\csgdef{\global\csdef}
\def\LetLtxMacro#1#2{\let#1#2} \let\NewCommandCopy\LetLtxMacro
\def\cslet#1{\expandafter\let\csname#1\endcsname}
\def\letcs#1#2{\expandafter\let\expandafter#1\csname#2\endcsname}
\def\apptocmd#1#2#3#4{\appto#1{#2}} \def\pretocmd#1#2#3#4{\preto#1{#2}}
\let\xapptocmd\apptocmd \let\xpretocmd\pretocmd
\def\IfValueTF#1#2#3{\IfNoValueTF{#1}{#3}{#2}} \def\IfValueT#1#2{\IfNoValueTF{#1}{}{#2}}
\def\IfNoValueT#1#2{\IfNoValueTF{#1}{#2}{}} \def\IfBooleanT#1#2{\IfBooleanTF{#1}{#2}{}}
\let\IfValueF\IfNoValueT \let\IfNoValueF\IfValueT \def\IfBooleanF#1{\IfBooleanTF{#1}{}}
\def\ifcsdef#1#2#3{\ifcsundef{#1}{#3}{#2}} \def\notblank#1#2#3{\ifblank{#1}{#3}{#2}}
\def\newboolean#1{\expandafter\newif\csname if#1\endcsname} \def\setboolean#1#2{\csname#1#2\endcsname}
\let\newbool\newboolean \let\newtoggle\newboolean \let\provideboolean\newboolean
\let\providebool\newboolean \let\providetoggle\newboolean \let\setbool\setboolean \let\settoggle\setboolean
\def\toggletrue#1{\setboolean{#1}{true}} \def\togglefalse#1{\setboolean{#1}{false}}
\let\booltrue\toggletrue \let\boolfalse\togglefalse \def\nottoggle#1#2#3{\iftoggle{#1}{#3}{#2}}
\let\notbool\nottoggle
\def\ifnumcomp#1#2#3{\ifthenelse{\numexpr#1\relax#2\numexpr#3\relax}} \def\ifnumequal#1{\ifnumcomp{#1}=}
\def\ifnumless#1{\ifnumcomp{#1}<} \def\ifnumgreater#1{\ifnumcomp{#1}>}
\def\ifdimcomp#1#2#3{\ifthenelse{\lengthtest{\dimexpr#1\relax#2\dimexpr#3\relax}}}
\def\ifdimless#1{\ifdimcomp{#1}<} \def\ifdimgreater#1{\ifdimcomp{#1}>}
\def\ifdefvoid#1{\ifdef{#1}{\ifdefempty{#1}}\@firstoftwo} \let\ifdefequal\ifdefstring
\def\csedef#1{\expandafter\edef\csname#1\endcsname} \def\csxdef{\global\csedef}
\def\ifcsstring#1{\ifdefstring{\csuse{#1}}} \def\ifcsempty#1{\ifdefempty{\csuse{#1}}}
\def\loop#1\repeat{\def\iterate{#1\relax\expandafter\iterate\fi}\iterate} \def\repeat{\fi}
\def\whiledo#1#2{\ifthenelse{#1}{#2\whiledo{#1}{#2}}{}}
\newcommand\forloop[5][1]{\setcounter{#2}{#3}\whiledo{#4}{#5\addtocounter{#2}{#1}}}
\def\docsvlist{\forcsvlist\do} \let\pgfplotsforeachungrouped\foreach
\def\pgfplotsinvokeforeach#1#2{\def\for@each##1{#2}%
  \foreach\@name in{#1}{\expandafter\for@each\expandafter{\@name}}}
\def\pgfmathparse{\pgfmathsetmacro\pgfmathresult}
\def\excludecomment#1{\NewEnviron{#1}{}} \def\includecomment#1{\newenvironment{#1}{}{}}
\let\excludeversion\excludecomment \let\includeversion\includecomment \excludecomment{tcblisting}
\NewDocumentCommand\lstnewenvironment{m o o m m}{\excludecomment{#1}}
\NewDocumentCommand\newtcblisting{o m o o m}{\excludecomment{#2}}
\def\DefineVerbatimEnvironment#1#2#3{\excludecomment{#1}}
\def\ignore@#1#2{\@for\@name:=#2\do{\expandafter\NewDocumentCommand\csname\@name\endcsname{#1}{}}}
\def\alias@#1#2{\@for\@name:=#2\do{\expandafter\let\csname\@name\endcsname#1}}

% Packages and the page
\def\DeclareOption{\@ifstar\@gobble\declare@option} \def\declare@option#1{\@namedef{ds@#1}}
\def\if@option#1#2#3{\@ifundefined{class@option@#1}{#3}{#2}}
\def\@ifpackageloaded#1#2#3{\@ifundefined{ver@#1.sty}{#3}{#2}}
\def\@ifclassloaded#1#2#3{\@ifundefined{ver@#1.cls}{#3}{#2}}
\let\IfPackageLoadedTF\@ifpackageloaded \let\IfClassLoadedTF\@ifclassloaded
\def\class@defaults{\if@option{11pt}{\normal@size=11pt \textwidth=360pt}{}%
  \if@option{12pt}{\normal@size=12pt \textwidth=390pt}{}\if@option{twocolumn}{\textwidth=469pt \twocolumn}{}}
\def\ExplSyntaxOn#1\ExplSyntaxOff{}
\def\start@document{\silently@\@begindocumenthook\set@columns\normalsize
  \def\stored@teaser##1{\begin{figure*}##1\end{figure*}}}
\def\set@columns{\columnwidth\textwidth
  \if@twocolumn\setlength\columnwidth{(\textwidth-\columnsep)/2}\fi\linewidth\columnwidth\hsize\columnwidth}
\NewDocumentCommand\twocolumn{o}{\global\let\if@twocolumn\iftrue\set@columns\IfValueT{#1}{\full@width{#1}}}
\def\onecolumn{\global\let\if@twocolumn\iffalse\set@columns}
\def\full@width#1{\par\parbox\textwidth{#1}\par}
% Two-column styles hand their title to \twocolumn, which authors redefine to append a teaser.
\let\plain@twocolumn\twocolumn
\def\maketitle{\ifx\twocolumn\plain@twocolumn\full@width\title@block\else\twocolumn[\title@block]\fi}
\def\title@block{\@maketitle\after@title\gdef\@maketitle{}\gdef\@title{}\gdef\@author{}\gdef\@teaser{}%
  \float@{title}\textwidth\def\@captype{figure}\style@teasers\@frontmatter\maketitlehookd\endfloat@
  \gdef\@frontmatter{}\gdef\maketitlehookd{}}
\def\IEEEaftertitletext#1{\gdef\@teaser{#1}}
\def\@maketitle{\float@{title}\textwidth\@title\par\@author\endfloat@\@teaser}
\newcommand\title[2][]{\gdef\@title{#2}} \newcommand\author[2][]{\appto\@author{\par#2}}
\def\@frontmatter{} \def\date{\front@matter} \newcommand\patchcmd[6][]{\front@matter{#4}}
\NewDocumentCommand\AddToHook{m o}{\front@matter}
\def\teaser#1{\gdef\@teaser{\begin{figure*}#1\end{figure*}}}
\def\includeonly#1{\def\is@included##1{\IfSubStr{,\@partlist,}{,##1,}}\def\@partlist{}%
  \@for\@name:=#1\do{\edef\@partlist{\@partlist,\@name}}} \def\is@included#1{\@firstoftwo}
\def\include#1{\par\is@included{#1}{\input{#1}}{}\par}
\def\InputIfFileExists#1#2#3{\IfFileExists{#1}{#2\input{#1}}{#3}}
\alias@\import{inputfrom,includefrom} \alias@\subimport{subinputfrom,subincludefrom}
\newcommand\includestandalone[2][]{\adjustbox{#1}{\IfFileExists{#2.tex}{\input{#2}}{\includegraphics{#2}}}}

% Counters, headings and references
\def\value#1{\csname c@#1\endcsname} \def\arabic#1{\@arabic{\value{#1}}}
\def\alph#1{\@alph{\value{#1}}} \def\Alph#1{\@Alph{\value{#1}}}
\def\roman#1{\@roman{\value{#1}}} \def\Roman#1{\@Roman{\value{#1}}}
\NewDocumentCommand\counterwithin{s m m}{\@addtoreset{#2}{#3}%
  \IfBooleanTF{#1}{}{\csgdef{the#2}{\csuse{the#3}.\arabic{#2}}}} \let\numberwithin\counterwithin
\NewDocumentCommand\counterwithout{s m m}{\@removefromreset{#2}{#3}\csgdef{the#2}{\arabic{#2}}}
\NewDocumentCommand\heading@{m s o m}{\par\IfBooleanTF{#2}{}{\refstepcounter{#1}}\silently@{#4}\par}
\def\chapter{\heading@{chapter}} \def\section{\heading@{section}} \def\subsection{\heading@{subsection}}
\def\subsubsection{\heading@{subsubsection}} \NewDocumentCommand\paragraph{s o m}{\par}
\let\subparagraph\paragraph \def\@startsection#1#2#3#4#5#6{\heading@{#1}}
\def\appendices{\appendix} \def\eqref#1{(\ref{#1})} \newcommand\hyperref[2][]{#2}
\def\crefrange#1#2{\cref{#1}--\ref{#2}} \let\Crefrange\crefrange
\NewDocumentCommand\newtheorem{s m o m o}{\newcounter{#2}%
  \IfValueTF{#3}{\csdef{#2}{\theorem@{#3}}}{\csdef{#2}{\theorem@{#2}}}}
\NewDocumentCommand\theorem@{m o}{\par\refstepcounter{#1}} \newcommand\item[1][]{\par#1 }
\NewDocumentCommand\cite@{s o o m}{\citation@} \let\cite\cite@

% Floats
\NewDocumentCommand\@float{m o}{\float@{#1}\columnwidth} \def\end@float{\endfloat@} \let\@xfloat\@float
\NewDocumentCommand\@dblfloat{m o}{\float@{#1}\textwidth} \let\end@dblfloat\end@float
\def\new@float#1#2{\newenvironment{#1}{\@float{#2}}{\endfloat@}%
  \newenvironment{#1*}{\@dblfloat{#2}}{\endfloat@}}
\new@float{figure}{figure} \new@float{table}{table} \new@float{algorithm}{algorithm}
\new@float{listing}{listing} \new@float{marginfigure}{figure} \new@float{figurehere}{figure}
\new@float{FPfigure}{figure} \new@float{sidewaystable}{table}
\NewDocumentCommand\newfloat{m m m o}{\newcounter{#1}\new@float{#1}{#1}}
\newcommand\DeclareFloatingEnvironment[2][]{\newfloat{#2}{}{}\relax}
\def\float@like#1#2#3#4{\NewDocumentEnvironment{#1}{#2}{\float@{#3}{#4}}{\endfloat@}}
\float@like{sidewaysfigure}{o}{figure}\textheight \float@like{sidewaysfigure*}{o}{figure}\textheight
\NewEnviron{teaserfigure}{\expandafter\stored@teaser\expandafter{\BODY}} \let\stored@teaser\teaser
\float@like{SCfigure}{o o}{figure}\columnwidth \float@like{SCfigure*}{o o}{figure}\textwidth
\float@like{SCtable}{o o}{table}\columnwidth
\float@like{wrapfigure}{o m o m}{figure}{#4} \float@like{wraptable}{o m o m}{table}{#4}
\float@like{floatingfigure}{o m}{figure}{#2} \float@like{wrapfloat}{m o m o m}{#1}{#5}
\NewDocumentCommand\captionof{s m}{\captionsetup{type=#2}\IfBooleanTF{#1}{\caption*}\caption}
\NewDocumentCommand\subcaption{s o m}{\let\outer@captype\@captype
  \ifdefstring\@captype{figure}{\def\@captype{subfigure}}
    {\ifdefstring\@captype{table}{\def\@captype{subtable}}{}}%
  \IfBooleanTF{#1}{\caption*}\caption{#3}\let\@captype\outer@captype}
\let\plain@caption\caption \def\@dblarg#1{#1} \alias@\caption{captionabove,captionbelow,topcaption}
\def\@caption#1{\addtocounter{#1}{-1}\edef\@captype{#1}\plain@caption}
\NewDocumentCommand\bicaption{o m o m}{\caption{#2 #4}}
\def\phantomsubcaption{\vphantom{\subcaption{}}} \def\phantomcaption{\vphantom{\caption{}}}
\def\sub@float{\subfloat@} \def\subfloat{\sub@float} \let\subtop\subfloat \let\subbottom\subfloat
\NewDocumentCommand\sub@box{m O{b} o o m}{\minipage[#2]{#5}\def\@captype{sub#1}\ignorespaces}
\def\subfigure{\ifdefstring\@currenvir{subfigure}{\sub@box{figure}}\sub@float} \def\endsubfigure{\endminipage}
\let\either@subfigure\subfigure
\def\subtable{\ifdefstring\@currenvir{subtable}{\sub@box{table}}\sub@float} \def\endsubtable{\endminipage}
\newenvironment{subcaptionblock}{\sub@box{figure}}{\endminipage}
\NewDocumentCommand\subcaptionbox{s o m o o m}{\reserve@number
  \IfBooleanTF{#1}{\subfloat@*}\subfloat@[{#3}]{\IfValueTF{#4}{\parbox[b]{#4}{\centering#6}}{#6}}}
\NewDocumentCommand\captionbox{o m o o m}{\parbox[t]{\IfValueTF{#3}{#3}\linewidth}{#5\caption{#2}}}
\NewDocumentCommand\floatbox{o m o o o m m}{\vbox{\def\@captype{#2}#6#7}}
\def\ffigbox{\floatbox{figure}} \def\ttabbox{\floatbox{table}} \let\fcapside\ffigbox
\NewDocumentCommand\newfloatcommand{m m o o}{\csdef{#1}{\floatbox{#2}}}
\newenvironment{subfloatrow}[1][]{\def\ffigbox{\floatbox{subfigure}}}{}
\newenvironment{subcaptiongroup}{\edef\@captype{sub\@captype}}{}
\def\floatconts#1#2#3{#3#2\label{#1}} \newenvironment{floatrow}[1][]{}{}

% Graphics
\def\graphicspath#1{\def\Ginput@path{#1}} \def\DeclareGraphicsExtensions#1{\def\Gin@extensions{#1}}
\def\setkeys#1#2{\ifstrequal{#1}{Gin}{\def\Gin@defaults{#2}}{}}
\alias@\includegraphics{adjincludegraphics,pgfimage,tcbincludegraphics,onefigure}
\def\adjustimage#1{\includegraphics[#1]}
\newcommand\includesvg[2][]{\IfFileExists{svg-inkscape/#2_svg-tex.pdf}
  {\includegraphics[#1]{svg-inkscape/#2_svg-tex.pdf}}{\includegraphics[#1]{#2}}}
\newcommand\pgfdeclareimage[3][]{\csgdef{image@#2}{\includegraphics[#1]{#3}}}
\def\pgfuseimage#1{\csuse{image@#1}}
\newcommand\plot@graphics[2][]{\includegraphics[width=.4\linewidth]{#2}}
\def\plotone#1{\centering\includegraphics[width=.85\linewidth]{#1}}
\def\plottwo#1#2{\includegraphics[width=.45\linewidth]{#1}\hfil\includegraphics[width=.45\linewidth]{#2}}
\def\plotfiddle#1#2#3#4#5#6#7{\includegraphics[angle=#3,height=#2]{#1}}
\def\gridline#1{{\def\fig##1##2##3{\stackunder{\includegraphics[width=##2]{##1}}{##3}}\centerline{#1}}}
\NewDocumentCommand\tikz{O{}}{\@ifnextchar\bgroup{\tikz@group{#1}}{\tikz@path{#1}}}
\def\tikz@group#1#2{\begin{tikzpicture}[#1]#2\end{tikzpicture}} \def\tikz@path#1#2;{\tikz@group{#1}{#2;}}
\NewDocumentEnvironment{tikzonimage}{O{} m o}
  {\begin{tikzpicture}\node[inner sep=0](image){\includegraphics[#1]{#2}};\begin{scope}[x=(image)]}
  {\end{scope}\end{tikzpicture}}
\def\pgfsys@transformshift#1#2{\def\pgf@shift@x{#1}\def\pgf@shift@y{#2}}
\def\tikzstyle#1#2[#3]{\tikzset{#1/.style={#3}}}

% Boxes
\def\mbox{\makebox} \def\centerline#1{\par\makebox[\linewidth]{#1}\par}
\def\leftline#1{\makebox[\linewidth][l]{#1}} \def\rightline#1{\makebox[\linewidth][r]{#1}}
\def\rlap{\makebox[0pt][l]} \def\llap{\makebox[0pt][r]} \def\clap{\makebox[0pt]}
\newcommand\smash[2][]{\raisebox{0pt}[0pt]{#2}} \def\reflectbox{\scalebox{-1}[1]}
\NewDocumentCommand\framebox{d() O{\width} O{c} m}{\fbox{\makebox[#2][#3]{#4}}}
\def\frame#1{{\fboxsep\z@\fbox{#1}}}
\newenvironment{sideways}{\turn{90}}{\endturn} \newenvironment{rotate}{\turn}{\endturn}
\newenvironment{center}{\display@\centering}{\enddisplay@}
\newenvironment{flushleft}{\display@\raggedright}{\enddisplay@}
\newenvironment{flushright}{\display@\raggedleft}{\enddisplay@}
\newenvironment{strip}{\par\minipage\textwidth}{\endminipage\par}
\newenvironment{adjustwidth}[2]{\addtolength\linewidth{-(#1)-(#2)}}{}
\newenvironment{adjustwidth*}{\adjustwidth}{}
\newenvironment{multicols}[1]{}{} \newenvironment{spacing}[1]{}{} \newenvironment{thebibliography}[1]{\par}{}
\NewDocumentCommand\savebox{m o o m}{\sbox{#1}{#4}} \def\settowidth#1#2{\setlength{#1}{\widthof{#2}}}
\def\settoheight#1#2{\setlength{#1}{\heightof{#2}}} \def\settodepth#1#2{\setlength{#1}{\depthof{#2}}}
\let\settototalheight\settoheight \def\pgfmathsetlengthmacro#1#2{\edef#1{\the\dimexpr#2\relax}}
\newcommand\pbox[3][c]{\varwidth[#1]{#2}#3\endvarwidth}
\newcommand\makecell[2][c]{\shortstack[#1][c]{#2}} \let\thead\makecell
\newcommand\stackunder[3][]{\shortstack[c][t]{#2\\#3}} \newcommand\stackon[3][]{\shortstack{#3\\#2}}
\def\inset@l{west} \def\inset@r{east} \def\inset@t{north} \def\inset@b{south}
\def\stackinset#1#2#3#4#5#6{\tikz{\edef\corner{\csuse{inset@#3} \csuse{inset@#1}}\node[inner sep=0](base){#6};
  \node[inner sep=0,anchor=\corner,xshift=\if r#1-\fi#2,yshift=\if t#3-\fi#4]at(base.\corner){#5};}}
\def\maxsizebox#1#2{\adjustbox{max width=#1,max height=#2}}
\NewDocumentCommand\multirowcell{m o o m}{\multirow{#1}*{\makecell{#4}}}
\def\tabu{\@ifnextchar t\tabu@to\tabular} \def\tabu@to to#1{\tabular} \def\endtabu{\endtabular}
\def\newcolumntype#1{\expandafter\renewcommand\csname column@#1\endcsname}
\def\noalign#1{} \def\arraybackslash{} \newcommand\tcbox[2][]{\fbox{#2}}
\NewDocumentCommand\newtcolorbox{o m O{0} o m}{\IfValueTF{#4}{\newenvironment{#2}[#3][#4]}
  {\newenvironment{#2}[#3]}{\tcolorbox[{#5}]}{\endtcolorbox}}

% Text
\def\textbf#1{{\math@off\bfseries#1}} \def\textit#1{{\math@off\itshape#1}} \alias@\textit{emph,textsl}
\def\text#1{{\math@off#1}} \alias@\text{textrm,textsf,texttt,textsc,textup,textmd,textnormal}
\def\mathbf#1{{\bfseries#1}} \alias@\mathbf{bm,boldsymbol,pmb}
\def\mathrm#1{{#1}} \alias@\mathrm{mathit,mathsf,mathtt,mathcal,mathscr,mathfrak,mathop,underline}
\NewDocumentCommand\operatorname{s m}{{\math@off#2}} \def\ensuremath#1{{\math@on#1}}
\NewDocumentCommand\DeclareMathOperator{s m m}{\def#2{\operatorname{#3}}}
\NewDocumentCommand\DeclarePairedDelimiter{m m m}{\NewDocumentCommand#1{s o m}{#2##3#3}}
\def\textsuperscript#1{\ensuremath{^{\text{#1}}}} \def\textsubscript#1{\ensuremath{_{\text{#1}}}}
\NewDocumentCommand\textcolor{O{} m m}{{\color[#1]{#2}#3}} \newcommand\href[3][]{#3}
\def\texorpdfstring#1#2{#1} \newcommand\contour[3][]{#3} \def\enquote#1{``#1''}
\alias@\@secondoftwo{hyperlink,hypertarget,foreignlanguage} \alias@\@gobbletwo{CJK,CJK*}
\def\frac#1#2{{\operand@{#1}/\operand@{#2}}} \alias@\frac{dfrac,tfrac,nicefrac,sfrac}
\newcommand\sqrt[2][]{√\operand@{#2}} \def\left{\@ifnextchar.\@gobble{}} \let\right\left
\def\overset#1#2{#2} \let\underset\overset \let\stackrel\overset
\def\textcircled#1{(#1)} \newcommand\xrightarrow[2][]{\rightarrow}
\alias@\relax{tt,sc,sf,ttfamily,scshape,sffamily,rmfamily,selectfont,noindent,hline,null,strut}
\def\display@math{\space\math@on} \def\numbered@math{\refstepcounter{equation}\display@math}
\alias@\numbered@math{equation,multline} \alias@\display@math{equation*,multline*,displaymath,math}
\def\aligned@math{\numbered@math\def\nonumber{\addtocounter{equation}{-1}}\let\notag\nonumber
  \def\\{\numbered@math}}
\alias@\aligned@math{align,gather,eqnarray,flalign} \alias@\display@math{align*,gather*,eqnarray*,flalign*}
\def\inner@math{\def\\{; }} \alias@\inner@math{aligned,split,cases,matrix,pmatrix,bmatrix,smallmatrix}
\def\,{\hspace{.1667em}} \def\:{\hspace{.2222em}} \def\;{\hspace{.2778em}} \def\!{\hspace{-.1667em}}
\def\quad{\hspace{1em}} \def\qquad{\hspace{2em}} \def\enspace{\hspace{.5em}} \let\enskip\enspace
\let\thinspace\, \def\smallskip{\vspace{3pt}} \def\medskip{\vspace{6pt}} \def\bigskip{\vspace{12pt}}
\alias@\par{vfill,endgraf,smallbreak,medbreak,bigbreak} \let\break\newline
% Loops that pad a document wait for its page number.
\def\newpage{\par\stepcounter{page}} \alias@\newpage{clearpage,cleardoublepage}

% Commands whose arguments do not print
\ignore@{s o m}{footnote,footnotetext,thanks,Description,marginpar,index,nocite,pageref,nameref,tag,%
  bibliography,bibliographystyle,bibitem,pagestyle,thispagestyle,hypersetup,pgfplotsset,%
  cline,hhline,rowcolor,cellcolor,columncolor,arrayrulecolor,extracolsep,linespread,setstretch,%
  usetikzlibrary,lstset,typeout,message,enlargethispage,%
  fontfamily,fontseries,fontshape,newsavebox,floatsetup,thisfloatsetup,AtEndDocument,special,%
  lstinputlisting,tikzsetnextfilename,setcitestyle,PackageWarning,Xhline,linethickness,mspace,%
  robustify,sethlcolor,setulcolor,cdashline,SetCell,SetTblrInner,transparent,pgfkeys,tcbset,captionlistentry,%
  clipbox,trimbox,marginbox,selectlanguage,mathversion,glsadd}
\ignore@{s m o o o o m}{psfrag} \ignore@{s o m m m}{rowcolors} \ignore@{m d() o m}{dashbox}
\def\labellist#1\endlabellist{} \newcommand\pdftooltip[3][]{#2}
\ignore@{o}{footnotemark,toprule,midrule,bottomrule,addlinespace,pagebreak,nopagebreak,hdashline}
\ignore@{o d() m}{cmidrule} \ignore@{d() m}{line,vector} \ignore@{s m}{circle}
\ignore@{m m}{PassOptionsToPackage,markboth,Xcline,DeclareUnicodeCharacter,AtBeginEnvironment}
\ignore@{m m m}{addcontentsline,specialrule,crefname,Crefname} \ignore@{m m m m}{usefont,DeclareGraphicsRule}
\ignore@{s m m m m}{titlespacing}
"""

# Style files may replace these.
DEFAULTS = r"""
\@for\@name:=z@,p@,b@p,textwidth,textheight,columnwidth,linewidth,hsize,columnsep,tabcolsep,fboxsep,%
  fboxrule,unitlength,baselineskip,parindent,parskip,paperwidth,paperheight,arraycolsep,epsfxsize,epsfysize,%
  normal@size,tikz@x,tikz@y,abovecaptionskip,belowcaptionskip,lineskip,subfigcapskip,subfigtopskip,%
  subfigbottomskip,@tempdima,@tempdimb,smallskipamount,medskipamount,bigskipamount,extrarowheight,%
  arrayrulewidth,leftskip,rightskip\do
  {\expandafter\newlength\csname\@name\endcsname}
\p@=1pt \b@p=1bp \textwidth=345pt \textheight=600pt \columnsep=10pt \tabcolsep=6pt \fboxsep=3pt \fboxrule=.4pt
\unitlength=1pt \baselineskip=12pt \paperwidth=8.5in \paperheight=11in \normal@size=10pt
\smallskipamount=3pt \medskipamount=6pt \bigskipamount=12pt \newcount\pdfoutput \pdfoutput=1
\newcount\@tempcnta \newcount\looseness \newcount\@ne \@ne=1 \newif\if@twocolumn \set@columns
\tikz@x=1cm \tikz@y=1cm \def\arraystretch{1} \def\tikz@distance{1cm}
\def\top@level{section} \def\after@title{} \def\Gin@defaults{}
\newcounter{figure} \newcounter{subfigure} \newcounter{table} \newcounter{equation} \newcounter{algorithm}
\newcounter{chapter} \newcounter{section} \newcounter{subsection} \newcounter{subsubsection} \newcounter{page}
\counterwithin{subsection}{section} \counterwithin{subsubsection}{subsection}
\def\appendix{\par\setcounter{\top@level}{0}\csgdef{the\top@level}{\Alph{\top@level}}}
\newcommand\replaced[3][]{#2} \ignore@{s o m}{todo,sout,st,deleted} \alias@\mathrm{uline,ul,hl}
\def\comment{\@ifnextchar\bgroup\@gobble{\collect@body{}}} \def\bmvaHangBox{\adjustbox{valign=t}}
\def\figcaption{\captionof{figure}} \def\tabcaption{\captionof{table}}
\def\thesubfigure{\alph{subfigure}} \def\figurename{Figure} \def\tablename{Table}
\def\eg{e.g\onedot} \def\Eg{E.g\onedot} \def\ie{i.e\onedot} \def\Ie{I.e\onedot} \def\cf{cf\onedot}
\def\etc{etc\onedot} \def\vs{vs\onedot} \def\wrt{w.r.t\onedot} \def\dof{d.o.f\onedot} \def\etal{et al\onedot}
\newcommand\SI[3][]{#2~#3} \let\qty\SI \newcommand\si[2][]{#2} \let\num\si \newcommand\ang[2][]{#2°}
\newcommand\numrange[3][]{#2 to #3} \newcommand\SIrange[4][]{#2 to #3~#4} \let\qtyrange\SIrange
\def\percent{\%} \def\meter{m} \def\metre{m} \def\second{s} \def\kilo{k} \def\centi{c} \def\milli{m}
\def\micro{µ} \def\nano{n} \def\hertz{Hz} \def\per{/} \def\decibel{dB}
\NewDocumentCommand\newacronym{o m m m}{\csgdef{acronym@#2}{#3}}
\NewDocumentCommand\acrodef{m O{} m}{\newacronym{#1}{\ifblank{#2}{#1}{#2}}{}} \let\acro\acrodef
\let\newacro\acrodef \let\newabbreviation\newacronym
\NewDocumentCommand\gls{s o m}{\@ifundefined{acronym@#3}{#3}{\csuse{acronym@#3}}} \def\glspl#1{\gls{#1}s}
\alias@\gls{Gls,ac,acs,acl,acf,acrshort,acrlong,glsentryshort,Ac} \alias@\glspl{Glspl,acp,acsp}
"""
