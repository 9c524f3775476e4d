"""The man pages, generated from the tables of commands and settings, and from the templates in this folder."""
import re

from command_table import Command, Flag
from settings_table import Setting


def escape(text: str) -> str:
    return re.sub(r"(?m)^(?=[.'])", r"\\&", text.replace("\\", r"\e").replace("-", r"\-")).replace("'", r"\(aq")


def heading(name: str, section: int, version: str) -> str:
    return f'.TH {escape(name.upper())} {section} "" "spall\\-alloc {version}" "spall\\-alloc manual"\n.nr HY 0\n.nh\n.ad l\n'


def example(code: str) -> str:
    return f".PP\n.in +4n\n.EX\n{escape(code)}\n.EE\n.in\n"


def flag_entry(flag: Flag) -> str:
    spellings = ", ".join(f"\\fB{escape(spelling)}\\fP" for spelling in flag.spellings)
    value = f" \\fI{escape(flag.value_name)}\\fP" if flag.value_name else ""
    return f".TP\n{spellings}{value}\n{escape(flag.description)}\n"


def command_page(command: Command, version: str) -> str:
    return (heading(f"spall-alloc-{command.name}", 1, version)
            + f".SH NAME\nspall\\-alloc\\-{command.name} \\- {escape(command.summary[0].lower() + command.summary[1:])}\n"
            + f".SH SYNOPSIS\n.B spall\\-alloc {command.name}\n[\\fIflags\\fP] {escape(command.operands)}\n"
            + f".SH DESCRIPTION\n{escape(command.summary)}.\n"
            + f".PP\n.nf\n{escape(command.details)}.fi\n" * bool(command.details)
            + ".SH OPTIONS\n" + "".join(map(flag_entry, command.documented_flags))
            + ".SH EXAMPLES\n" + example(command.example).removeprefix(".PP\n")
            + ".SH SEE ALSO\n.BR spall\\-alloc (1)\nfor captures, rates, variables, the exit status and the full manual.\n")


def variable_entry(setting: Setting) -> str:
    name = f"{setting.variable}={setting.switch_value}" if setting.switch_value else setting.variable
    notes = [f"flag \\fB{escape('--' + setting.flag)}\\fP"] if setting.flag else []
    if setting.shown_default:
        notes.append(f"default {escape(setting.shown_default)}")
    return f".TP\n.B {name}\n{escape(setting.help)}" + (f" ({'; '.join(notes)})\n" if notes else "\n")


def names_of(page: str) -> list[str]:
    """The names that a page documents. By convention, its NAME section lists them before a dash."""
    return page.partition(".SH NAME")[2].partition("\\-")[0].replace(",", " ").split()


def fill(template: str, parts: dict[str, str]) -> str:
    return re.sub(r"@([A-Z_]+)@", lambda name: parts[name[1]].rstrip("\n"), template)


def command_entries(commands: list[Command]) -> str:
    return "".join(f".TP\n.BR spall\\-alloc\\-{command.name} (1)\n{escape(command.summary)}.\n" for command in commands)
