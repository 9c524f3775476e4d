"""Reads the commands' tables from tool/cli/. The command is not run for this, since a cross build could not run it."""
import ast
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Union

TOKEN = re.compile(r"""(?:"(?:\\.|[^"\\])*"\s*)+|'(?:\\.|[^'\\])*'|\.?\w+|\S""")
COMMAND = re.compile(r"^const struct command \w+ =\s*\{", re.MULTILINE)
FLAG_FIELDS = ["name", "letter", "value_name", "help"]

# A string or character, 0 or NULL as "", any other expression as None, or the fields of a brace.
Value = Union[str, None, dict[str, "Value"]]


@dataclass(frozen=True)
class Flag:
    name: str
    letter: str
    value_name: str
    help: str

    @property
    def spellings(self) -> list[str]:
        return [f"-{self.letter}"] * bool(self.letter) + [f"--{self.name}"]

    @property
    def choices(self) -> list[str]:
        """The values, where the value's name spells them out or the help is a list such as "a (default), b or c"."""
        if re.fullmatch(r"[a-z][a-z|-]*", self.value_name):
            return self.value_name.split("|")
        listed = re.fullmatch(r"(?:.*: )?((?:[a-z-]+, )*[a-z-]+ or [a-z-]+)", re.sub(r" \(.*?\)", "", self.help))
        return re.split(", | or ", listed[1]) if listed and self.value_name else []

    @property
    def takes_path(self) -> bool:
        return self.letter == "o" or bool(re.search(r"FILE|CAPTURE|FOLDER|DIR|PATH|\.", self.value_name))


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    details: str
    operands: str
    example: str
    flags: list[Flag]
    runs_program: bool

    @property
    def verbs(self) -> list[str]:
        """The literal words that may follow the first operand."""
        return re.findall(r"(?<![\w.-])[a-z]+\b", self.operands)


def with_own_headers(root: Path, path: Path, seen: set[Path]) -> str:
    """The file with the project's headers pasted in, and without the others, whose flags are not known here."""
    def paste(include: re.Match[str]) -> str:
        header = root / (include[1] or "")
        return with_own_headers(root, header, seen) if header.is_file() and header not in seen else ""

    seen.add(path)
    return re.sub(r'^#(?:include "(.*?)"|include|pragma|error).*', paste, path.read_text("utf-8"), flags=re.MULTILINE)


def evaluate(tokens: list[str]) -> Value:
    if len(tokens) == 1 and tokens[0][0] in "\"'":
        return str(ast.literal_eval(f"({tokens[0]})"))
    return {"0": "", "NULL": "", "false": "", "true": "true"}.get("".join(tokens))


def parse_braces(tokens: Iterator[str]) -> dict[str, Value]:
    """Reads on from an opening brace. Fields are known by their designator, or else by their position."""
    fields: dict[str, Value] = {}
    words: list[str] = []
    inner = None
    for token in tokens:
        if token == "{":
            inner = parse_braces(tokens)
        elif token not in (",", "}"):
            words.append(token)
        else:
            is_designated = words[1:2] == ["="]
            if words or inner is not None:
                key = words[0][1:] if is_designated else str(len(fields))
                fields[key] = inner if inner is not None else evaluate(words[2 * is_designated:])
            words, inner = [], None
            if token == "}":
                break
    return fields


def text_of(fields: dict[str, Value], *keys: str) -> str:
    value = next((fields[key] for key in keys if key in fields), "")
    if not isinstance(value, str):
        raise ValueError(f"'{keys[0]}' is not a literal in {fields}")
    return value


def make_command(fields: dict[str, Value]) -> Command:
    rows = fields["flags"]
    if not isinstance(rows, dict):
        raise ValueError("its flags are not written out in it")
    flags = [Flag(*(text_of(row, name, str(position)) for position, name in enumerate(FLAG_FIELDS)))
             for row in rows.values() if isinstance(row, dict)]
    return Command(text_of(fields, "name"), text_of(fields, "summary"), text_of(fields, "details"),
                   text_of(fields, "operands"), text_of(fields, "example"),
                   [flag for flag in flags if flag.help] + [Flag("help", "h", "", "print help")],
                   bool(text_of(fields, "stops_at_operand")))


def read_commands(root: Path, compiler: list[str], files_read: set[Path]) -> list[Command]:
    """The commands that --help shows, in its order."""
    commands = []
    for path in sorted((root / "tool/cli").glob("*.c")):
        seen = {path}
        if COMMAND.search(path.read_text("utf-8")):
            source = subprocess.run([*compiler, "-E", "-P", "-w", "-x", "c", "-"], input=with_own_headers(root, path, seen),
                                    stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
            for start in COMMAND.finditer(source):
                try:
                    commands.append(make_command(parse_braces(token[0] for token in TOKEN.finditer(source, start.end()))))
                except ValueError as error:
                    raise SystemExit(f"{path}: cannot make a manual from a command's table: {error}") from error
        files_read |= seen
    order = (root / "tool/cli/main.c").read_text("utf-8")
    return sorted((command for command in commands if command.summary), key=lambda command: order.find(f"&{command.name}_"))
