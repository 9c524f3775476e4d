"""The man pages, made from the commands' tables, the manual's table of settings, and the public headers."""
import re

from command_tables import Command, Flag


def escape(text: str) -> str:
    return re.sub(r"(?m)^(?=[.'])", r"\\&", text.replace("\\", r"\e").replace("-", r"\-")).replace("'", r"\(aq")


def from_markdown(text: str) -> str:
    return re.sub(r"`(.*?)`", r"\\fB\1\\fP", escape(re.sub(r"\[(.*?)\]\(.*?\)", r"\1", text)))


def heading(name: str, section: int, version: str) -> str:
    return f'.TH {escape(name.upper())} {section} "" "spall\\-alloc {version}" "spall\\-alloc manual"\n.nr HY 0\n.nh\n.ad l\n'


def example(code: str) -> str:
    return f".PP\n.in +4n\n.EX\n{escape(code)}\n.EE\n.in\n"


def flag_entry(flag: Flag) -> str:
    spellings = ", ".join(f"\\fB{escape(spelling)}\\fP" for spelling in flag.spellings)
    value = f" \\fI{escape(flag.value_name)}\\fP" if flag.value_name else ""
    return f".TP\n{spellings}{value}\n{escape(flag.help)}\n"


def command_page(command: Command, version: str) -> str:
    return (heading(f"spall-alloc-{command.name}", 1, version)
            + f".SH NAME\nspall\\-alloc\\-{command.name} \\- {escape(command.summary[0].lower() + command.summary[1:])}\n"
            + f".SH SYNOPSIS\n.B spall\\-alloc {command.name}\n[\\fIflags\\fP] {escape(command.operands)}\n"
            + f".SH DESCRIPTION\n{escape(command.summary)}.\n"
            + f".PP\n.nf\n{escape(command.details)}.fi\n" * bool(command.details)
            + ".SH OPTIONS\n" + "".join(map(flag_entry, command.flags))
            + ".SH EXAMPLES\n" + example(command.example).removeprefix(".PP\n")
            + ".SH SEE ALSO\n.BR spall\\-alloc (1)\nfor captures, rates, variables, the exit status and the full manual.\n")


def variable_entries(settings: str, filters: str) -> str:
    """From the manual's two tables."""
    rows = re.findall(r"^\| (`SPALL_ALLOC_.*?) \|(.*?)\|(.*?)\|(.*)\|$", settings, re.MULTILINE)
    leaving_out = re.findall(r"^\| (`--.*?) \| (`SPALL_ALLOC_.*?) \| (.*)\|$", filters, re.MULTILINE)
    if not rows or not leaving_out:
        raise SystemExit("the manual's tables of settings were not found")
    rows += [(variable, flag, "", "leaves out " + what) for flag, variable, what in leaving_out]
    entries = ""
    for variable, flag, default, meaning in (map(str.strip, row) for row in rows):
        notes = [f"flag {flag}"] * bool(flag) + [f"default {default}"] * bool(default)
        entries += f".TP\n{from_markdown(variable)}\n{from_markdown(meaning + (' (' + '; '.join(notes) + ')') * bool(notes))}\n"
    return entries


def declarations(header: str) -> list[tuple[str, str]]:
    """What a user of the header may name, as pairs of code and the comment above it."""
    header = header.split("*/", 1)[1].split("#else /*")[0].split("_IMPLEMENTATION")[0]
    header = re.sub(r"\n+/\* clang-format \w+ \*/", "", header)
    items = re.findall(r"^(?:/\* ((?:(?!\*/).)*) \*/\n)?"
                       r"((?:typedef struct \{.*?^\} \w+;\n|\w[^\n(]*\bspall_\w+\([^;{]*;\n|#define (?:[^\n]*\\\n)*[^\n]*\n)+)",
                       header, re.MULTILINE | re.DOTALL)
    found = []
    for comment, code in items:
        if not code.startswith("#define") or comment and re.match(r"#define \w+\(", code):
            code = re.sub(r"#define (\w+\(.*?\))(?:.*\\\n)*.*", r"\1", re.sub(r" __attribute__\(.*\);", ";", code))
            found.append((code.strip(), re.sub(r"\n \* ?", " ", comment)))
    return found


def fit_code(code: str) -> str:
    """Breaks the lines that a terminal of 80 columns would."""
    lines = []
    for line in code.splitlines():
        statement, _, comment = line.partition("/* ")
        if len(line) <= 70:
            lines.append(line)
        elif comment:
            lines += ["    /* " + re.sub(r"(.{1,60})(?: |$)", "\\1\n       ", comment).strip(), statement.rstrip()]
        else:
            lines.append(line.replace(", ", ",\n    "))
    return "\n".join(lines)


def reference(header: str) -> str:
    return "".join(f".PP\n.nf\n.ft B\n{escape(fit_code(code))}\n.ft\n.fi\n"
                   + f".RS 4\n{from_markdown(comment)}\n.RE\n" * bool(comment)
                   for code, comment in declarations(header)).removeprefix(".PP\n")


def api_names(header: str) -> list[str]:
    return [name for code, _ in declarations(header) for name in re.findall(r"(?im)^(?:\w[\w *]*?)??\b(spall_\w+)\(", code)]


def fill(template: str, parts: dict[str, str]) -> str:
    return re.sub(r"@([A-Z_]+)@", lambda name: parts[name[1]].rstrip("\n"), template)


def command_entries(commands: list[Command]) -> str:
    return "".join(f".TP\n.BR spall\\-alloc\\-{command.name} (1)\n{escape(command.summary)}.\n" for command in commands)
