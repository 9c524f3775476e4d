"""Writes the man pages and the shells' completion. usage: generate.py FOLDER VERSION DOCS_FOLDER COMPILER..."""
import shutil
import sys
from pathlib import Path

import completion
import man_pages
from command_tables import read_commands

ROOT = Path(__file__).resolve().parents[2]


def generate(folder: Path, version: str, docs_folder: str, compiler: list[str]) -> None:
    files_read = set((ROOT / "manual").glob("*.py"))

    def read(name: str) -> str:
        files_read.add(ROOT / name)
        return (ROOT / name).read_text("utf-8")

    commands = read_commands(ROOT, compiler, files_read)
    api, native_auto = read("include/spall_alloc.h"), read("include/spall_native_auto.h")
    parts = {"DOCS": man_pages.escape(docs_folder), "COMMANDS": man_pages.command_entries(commands),
             "VARIABLES": man_pages.variable_entries(read("docs/recording.md"), read("docs/filters.md")),
             "API": man_pages.reference(api), "NATIVE_AUTO": man_pages.reference(native_auto)}
    files = {"spall-alloc.bash": completion.for_bash(commands), "_spall-alloc": completion.for_zsh(commands),
             "spall-alloc.fish": completion.for_fish(commands)}
    for name, section in (("spall-alloc", 1), ("spall_alloc", 3)):
        page = man_pages.fill(read(f"packaging/manual/{name}.{section}.in"), parts)
        files[f"man{section}/{name}.{section}"] = man_pages.heading(name, section, version) + page
    files |= {f"man1/spall-alloc-{command.name}.1": man_pages.command_page(command, version) for command in commands}
    files |= {f"man3/{name}.3": ".so man3/spall_alloc.3\n"
              for name in man_pages.api_names(api) + man_pages.api_names(native_auto)}
    files["manual.d"] = f"{folder}/man1: " + " ".join(str(path).replace(" ", "\\ ") for path in sorted(files_read)) + "\n"

    for pages in (folder / "man1", folder / "man3"):
        shutil.rmtree(pages, ignore_errors=True)
        pages.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8")


if __name__ == "__main__":
    generate(Path(sys.argv[1]), sys.argv[2], sys.argv[3], sys.argv[4:])
