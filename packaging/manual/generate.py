"""Writes the man pages and the shells' completion. usage: generate.py FOLDER VERSION DOCS_FOLDER"""
import shutil
import sys
from pathlib import Path

import completion
import man_pages
from command_table import COMMANDS
from settings_table import SETTINGS


def generate(folder: Path, version: str, docs_folder: str) -> None:
    commands = [command for command in COMMANDS if command.summary]
    parts = {"DOCS": man_pages.escape(docs_folder), "COMMANDS": man_pages.command_entries(commands),
             "VARIABLES": "".join(map(man_pages.variable_entry, SETTINGS))}
    files = {"spall-alloc.bash": completion.for_bash(commands), "_spall-alloc": completion.for_zsh(commands),
             "spall-alloc.fish": completion.for_fish(commands)}
    for name, section in (("spall-alloc", 1), ("spall_alloc", 3)):
        page = man_pages.fill(Path(__file__).with_name(f"{name}.{section}.in").read_text("utf-8"), parts)
        files[f"man{section}/{name}.{section}"] = man_pages.heading(name, section, version) + page
    files |= {f"man1/spall-alloc-{command.name}.1": man_pages.command_page(command, version) for command in commands}
    for name in man_pages.names_of(files["man3/spall_alloc.3"]):
        files.setdefault(f"man3/{name}.3", ".so man3/spall_alloc.3\n")

    for pages in (folder / "man1", folder / "man3"):
        shutil.rmtree(pages, ignore_errors=True)
        pages.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8")


if __name__ == "__main__":
    generate(Path(sys.argv[1]), sys.argv[2], sys.argv[3])
