"""Joins the page's HTML, styles and modules into C arrays, with nothing but Python.

usage: embed.py OUTPUT.c OUTPUT.d PAGE_DIRECTORY

A browser will not import modules from a file on disk, so each becomes a function that returns its exports. They may
use only `import {a, b} from './c.js';` and `export` before a declaration, and may not have circular imports.
"""
import re
import sys
from pathlib import Path

IMPORT = re.compile(r"^import (\{[\w\s,]*\}) from '(\.[\w./]+)';$", re.MULTILINE)
EXPORT = re.compile(r"^export ((?:async function|function|class|const) (\w+))", re.MULTILINE)
COMMENT = re.compile(r"^(/\*\*(?:[^*]|\*(?!/))*\*/|//.*)\n", re.MULTILINE)
INDENT = re.compile(r"^ +", re.MULTILINE)


class Bundle:
    def __init__(self) -> None:
        self.inputs: list[Path] = []
        self.names: dict[Path, str] = {}
        self.script = ""

    def read(self, path: Path) -> str:
        self.inputs.append(path)
        return INDENT.sub("", path.read_text(encoding="utf-8"))

    def add_module(self, path: Path) -> str:
        """Returns the name of the constant that holds its exports."""
        path = path.resolve()
        if path in self.names:
            return self.names[path]
        if path in self.inputs:
            sys.exit(f"{path} is part of an import cycle")
        code = COMMENT.sub("", self.read(path))
        code = IMPORT.sub(lambda match: f"const {match[1]} = {self.add_module(path.parent / match[2])};", code)
        exports = ", ".join(match[2] for match in EXPORT.finditer(code))
        code = EXPORT.sub(r"\1", code)
        if unfit := re.search(r"^(import|export)\b.*|</script|<!--", code, re.MULTILINE | re.IGNORECASE):
            sys.exit(f"{path} cannot be embedded, because of: {unfit[0]}")
        self.names[path] = f"module{len(self.names)}"
        self.script += f"const {self.names[path]} = (() => {{\n{code}return {{{exports}}};\n}})();\n"
        return self.names[path]


def c_array(name: str, text: str) -> str:
    data = text.encode() + b"\0"
    lines = (",".join(map(str, data[start:start + 32])) for start in range(0, len(data), 32))
    return f"const unsigned char {name}[] = {{\n" + ",\n".join(lines) + "};\n"


def for_make(path: Path) -> str:
    return re.sub(r"([ #])", r"\\\1", str(path)).replace("$", "$$")


def main(output: Path, dependencies: Path, directory: Path) -> None:
    bundle = Bundle()
    bundle.add_module(directory / "main.js")
    before, after = bundle.read(directory / "page.html").split("@PAYLOAD@")
    styles = "".join(bundle.read(directory / "styles" / f"{name}.css")
                     for name in ("themes", "page", "timeline", "panel", "graphs"))
    output.write_text(c_array("page_before_payload", before.replace("/*@STYLES@*/", styles))
                      + c_array("page_after_payload", after.replace("/*@SCRIPT@*/", f"'use strict';\n{bundle.script}")))
    dependencies.write_text(f"{for_make(output)}: {' '.join(map(for_make, bundle.inputs))}\n", encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
