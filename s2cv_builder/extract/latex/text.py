"""Turns nodes into plain text."""

import re
import unicodedata
from collections import defaultdict

from s2cv_builder.extract.latex.nodes import (
    OPERATOR_SPACE,
    Break,
    Caption,
    Cell,
    Document,
    Float,
    Node,
    Parent,
    Phantom,
    Reference,
    Script,
    Space,
    Table,
    Target,
    Text,
)
from s2cv_builder.extract.sentences import split_sentences

Labels = dict[str, Target]

_LIGATURES = {"---": "—", "--": "–", "``": "“", "''": "”", "`": "‘", "'": "’"}
_LIGATURE = re.compile("|".join(_LIGATURES))
_RELATION = re.compile(r"([=<>≤≥≈≠∈⊂⊆→←⇒↦∝≡])")
_MATH_SPACE = re.compile(r"(?<!,) ")
_SUPERSCRIPTS = dict(zip("0123456789+−=()inT∘′∗*†‡", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁼⁽⁾ⁱⁿᵀ°′**†‡", strict=True))
_SUBSCRIPTS = dict(zip("0123456789+−=()aehijklmnoprstuvx", "₀₁₂₃₄₅₆₇₈₉₊₋₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ", strict=True))
_ORDINAL_ENDINGS = ("st", "nd", "rd", "th")
_KIND_NAMES = {"subfigure": "Figure", "subsection": "Section", "subsubsection": "Section"}
_NARROWEST_WORD_SPACE = 1.0  # points; less is kerning
# Noncharacters, which no text holds.
_OMITTED = "\ufdd0"  # stands for a citation until the punctuation around it is mended
_MENTION = re.compile("\ufdd1(\\d+)\ufdd2")
_EMPTY_BRACKETS = re.compile(f" ?[(\\[] ?{_OMITTED}[{_OMITTED},; ]*[)\\]]")
_OMISSION = re.compile(f" ?{_OMITTED}(?:[,;]? ?{_OMITTED})*(\\w?)")
_IDLE_OPERATOR_SPACE = re.compile(f"{OPERATOR_SPACE}(?=[_^(\\[,.;:)²₀-ₜ])")
_UNPRINTABLE = re.compile("[\0-\x08\x0e-\x1f\x7f-\x9f\xad\ud800-\udfff\ufdd0-\ufdef]")


def characters(node: Text) -> str:
    """What TeX prints for the run: quotes and dashes in text, its own spacing in maths."""
    if not node.style.math:
        return _LIGATURE.sub(lambda match: _LIGATURES[match[0]], node.text)
    text = _MATH_SPACE.sub("", node.text).replace("-", "−").replace("'", "′")
    return _RELATION.sub(r" \1 ", text)


def reference_text(reference: Reference, labels: Labels) -> str:
    """Empty for a citation or an unknown label."""
    targets = [labels[label] for label in reference.labels if label in labels]
    if not targets:
        return ""
    if reference.form == "letter":
        return targets[0].letter or targets[0].number
    if reference.form == "sub":
        return f"({targets[0].letter.strip('()')})" if targets[0].letter else targets[0].number
    *others, last = (target.number for target in targets)
    numbers = f"{', '.join(others)} and {last}" if others else last
    if reference.form == "number":
        return numbers
    kind = targets[0].kind
    return f"{_KIND_NAMES.get(kind, kind.capitalize())}{'s' if others else ''} {numbers}"


def plain_text(nodes: list[Node], labels: Labels) -> str:
    return _tidy(_MENTION.sub("", _raw_text(nodes, labels)))


def find_mentions(document: Document) -> dict[int, list[str]]:
    """The sentences of the body that refer to each figure, by the figure's serial."""
    mentions: dict[int, list[str]] = defaultdict(list)
    for paragraph in _referring_paragraphs(document.body, document.labels):
        for sentence in split_sentences(_mend_omissions(_raw_text(paragraph, document.labels))):
            for serial in set(_MENTION.findall(sentence)):
                mentions[int(serial)].append(_tidy(_MENTION.sub("", sentence)))
    return mentions


def _referring_paragraphs(body: list[Node], labels: Labels) -> list[list[Node]]:
    paragraphs = []
    start, refers = 0, False
    for index, node in enumerate(body):
        if type(node) is Reference:
            refers = refers or bool(_figures_named(node, labels))
        elif type(node) is Break and node.paragraph:
            if refers:
                paragraphs.append([part for part in body[start:index] if not isinstance(part, Table)])
            start, refers = index, False
    return paragraphs


def _figures_named(reference: Reference, labels: Labels) -> list[int]:
    targets = (labels.get(label) for label in reference.labels)
    return [target.figure for target in targets if target and target.figure is not None]


def _raw_text(nodes: list[Node], labels: Labels) -> str:
    parts = []
    for node in nodes:
        match node:
            case Text():
                parts.append(characters(node))
            case Reference():
                parts.append(reference_text(node, labels) or _OMITTED)
                parts += [f"\ufdd1{serial}\ufdd2" for serial in _figures_named(node, labels)]
            case Script():
                parts.append(_script(_raw_text(node.children, labels), node.raised))
            case Space():
                parts.append(" " if node.stretch or node.width >= _NARROWEST_WORD_SPACE else "")
            case Break() | Phantom() | Float() | Caption():
                parts.append(" ")
            case Cell():
                parts.append(f" {_raw_text(node.children, labels)} ")
            case Parent():
                parts.append(_raw_text(node.children, labels))
    return "".join(parts)


def _script(text: str, raised: bool) -> str:
    text = "".join(text.split())
    forms = _SUPERSCRIPTS if raised else _SUBSCRIPTS
    is_word = len(text) > 1 and text.isalpha()
    if not is_word and all(character in forms for character in text):
        return "".join(forms[character] for character in text)
    if raised and text in _ORDINAL_ENDINGS:
        return text
    return ("^" if raised else "_") + (text if len(text) == 1 or text.isalnum() else f"({text})")


def _mend_omissions(text: str) -> str:
    text = _EMPTY_BRACKETS.sub("", " ".join(_IDLE_OPERATOR_SPACE.sub("", text).split()))
    return _OMISSION.sub(lambda match: f" {match[1]}" if match[1] else "", text)


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(_UNPRINTABLE.sub("", _mend_omissions(text)).split()))
