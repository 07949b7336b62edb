"""TeX between dollars, as chat models write it, to the signs that the normaliser reads."""

import re
from html.entities import html5

from espnet_pgpt.text.characters import AS_LETTERS
from espnet_pgpt.text.normalize.rules import Rule, rewrite

FORMULA = re.compile(
    r"(?<!`)(`++)[^`]++\1|\$\$([^$]++)\$\$|\\[(\[]((?:[^\\]|\\[^][()])++)\\[)\]]"
    r"|(?<![A-Za-z\d\\$])\$(?!\s)([^$\n]++)(?<![\s(/:,-])\$(?![A-Za-z\d])"
)
"""Code comes first, so that its dollars stay."""

PROSE = re.compile(r"[A-Za-z]{3},? |^\d[^=+*/^<>-]*[a-z] [^=+*/^<>-]*$")
"""What stands between two prices."""

GROUP = r"\s*\{((?:[^{}]|\{[^{}]*+\})*+)\}"
COMMANDS = {"cdot": "×", "neq": "≠", "infty": "∞", "to": "→", "sqrt": "√", "circ": "°"}


def command(name: str) -> str:
    """HTML has TeX's names for most signs. Any other command is said as it is spelt."""
    return COMMANDS.get(name) or html5.get(f"{name};", name)


RULES: list[Rule] = [
    (r"\\(?:left|right|q?quad|displaystyle|boxed|text\w*|math\w+|(?:begin|end)\{\w+\*?\})\b", ""),
    (r"\\[dt]?frac\{(\d+)\}\{(\d+)\}", r" \1/\2 "),
    *[(rf"\\[dt]?frac{GROUP}{GROUP}", r" {\1} ÷ {\2} ")] * 2,  # one may hold another
    (r"\^\{?(?=\\circ)|\\[,;!]|[&_]", " "),
    (r"\^\{(-?\d+)\}", r"^\1 "),
    (r"\^(?!-?\d)", " to the power of "),
    (r"\\([A-Za-z]+)", command),
    (r"(?<![A-Za-z])([a-d][xyz]|xy|ab|ac|bc|mc|mx)(?![A-Za-z])", " ".join),
    (r"(?<![A-Za-z])(?=[aA](?![A-Za-z]))", AS_LETTERS),
    (r"[{}\\\s]+", " "),
    ("-", "\u2212"),
    (r"\*", "×"),
    (r" ?([<>]=?) ?", r" \1 "),
]


def read_formulas(text: str) -> str:
    def read(match: re.Match[str]) -> str:
        formula = match[2] or match[3] or match[4]
        is_prose = not formula or ("\\" not in formula and PROSE.search(formula))
        return match[0] if is_prose else rewrite(formula, RULES).strip()

    return FORMULA.sub(read, text)
