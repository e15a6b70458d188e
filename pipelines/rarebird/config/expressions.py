"""Arithmetic over columns, as a recipe writes it. It is parsed, and never run as Python."""

import ast
import re
from dataclasses import dataclass

_QUOTED = re.compile(r"`((?:[^`]|``)+)`")
_LONGEST = 2000
_OPERATORS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**",
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=",
}  # fmt: skip
_FUNCTIONS = {"abs": 1, "sqrt": 1, "log": 1, "exp": 1, "floor": 1, "min": 2, "max": 2}
_ALLOWED = f"Use columns, numbers, {' '.join(_OPERATORS.values())} and the functions {', '.join(_FUNCTIONS)}"
_MOST_DEPTH = 100


@dataclass(frozen=True)
class Call:
    """An operator or a function, with its operands."""

    name: str
    operands: tuple[Term, ...]


type Term = Call | str | float  # Text is a column's name.


def quoted(column: str) -> str:
    return f"`{column.replace('`', '``')}`"


def _as_term(node: ast.expr, names: dict[str, str], depth: int) -> Term:
    def call(name: str, *operands: ast.expr) -> Call:
        if depth > _MOST_DEPTH:
            raise ValueError(f"is more than {_MOST_DEPTH} operations deep")
        return Call(name, tuple(_as_term(operand, names, depth + 1) for operand in operands))

    match node:
        case ast.Name(name):
            return names.get(name, name)
        case ast.Constant(int() | float() as number):
            return float(number)
        case ast.UnaryOp(ast.USub(), operand):
            return call("-", ast.Constant(0), operand)
        case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]) if type(operator) in _OPERATORS:
            return call(_OPERATORS[type(operator)], left, right)
        case ast.Call(ast.Name(name), operands, []) if _FUNCTIONS.get(name) == len(operands):
            return call(name, *operands)
    raise ValueError(f"has something that is not arithmetic. {_ALLOWED}")


def parse_expression(text: str) -> Term:
    """A column whose name is not one word goes between backticks."""
    if len(text) > _LONGEST:
        raise ValueError(f"is longer than {_LONGEST:,} characters")
    names, stem = dict[str, str](), "_" * (1 + max(map(len, re.findall("_+", text)), default=0))

    def stand_in(match: re.Match[str]) -> str:
        names[name := f"{stem}{len(names)}"] = match[1].replace("``", "`")
        return name

    try:
        term = _as_term(ast.parse(_QUOTED.sub(stand_in, text).strip(), mode="eval").body, names, 0)
    except SyntaxError, OverflowError, RecursionError, MemoryError:
        raise ValueError(f"cannot be read. {_ALLOWED}, and put a name with spaces between backticks") from None
    if not columns_in(term):
        raise ValueError("names no column")
    return term


def columns_in(term: Term) -> list[str]:
    if isinstance(term, Call):
        return list(dict.fromkeys(name for operand in term.operands for name in columns_in(operand)))
    return [term] if isinstance(term, str) else []


def checked_expression(text: str) -> str:
    parse_expression(text)
    return text
