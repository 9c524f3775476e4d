"""Prints the C for command_table.py."""
import json

from command_table import COMMANDS, Command, Flag

# The headers declare the arrays of choices, so the compiler checks any length that they give.
PREAMBLE = """\
/* Generated from tool/cli/command_table.py. */
#include "tool/cli/cli.h"
#include "tool/cli/reports/report.h"
"""


def string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text else "NULL"


def strings(texts: tuple[str, ...]) -> str:
    return "{" + ", ".join([*map(string, texts), "NULL"]) + "}"


def initializer(**fields: str) -> str:
    return "{" + ", ".join(f".{name} = {value}" for name, value in fields.items()) + "}"


def flag_initializer(flag: Flag) -> str:
    setting = flag.setting
    return initializer(
        name=string(flag.name), letter=f"'{flag.letter}'" if flag.letter else "0", value_name=string(flag.value_name),
        help=string(flag.description), default_value=string(flag.default),
        choices=flag.choices_array or (f"(const char *const[]){strings(flag.choices)}" if flag.choices else "NULL"),
        variable=string(setting.variable if setting else ""), switch_value=string(setting.switch_value if setting else ""),
        is_list=json.dumps(bool(setting and setting.kind.is_list)))


def command_initializer(command: Command) -> str:
    flags = "".join(f"\n        {flag_initializer(flag)}," for flag in command.flags)
    return initializer(
        name=string(command.name), summary=string(command.summary), details=string(command.details),
        operands=json.dumps(command.operands), example=string(command.example), usage_status=command.usage_status,
        runs_program=json.dumps(command.runs_program), run=f"{command.name}_main",
        flags="(const struct flag[]){" + flags + "\n        {0}}")


def main() -> None:
    print(PREAMBLE)
    arrays = {flag.choices_array: flag.choices for command in COMMANDS for flag in command.flags if flag.choices_array}
    for name, choices in arrays.items():
        print(f"const char *const {name}[] = {strings(choices)};")
    print("const struct command commands[] = {")
    for command in COMMANDS:
        print(f"    {command_initializer(command)},")
    print("    {0},\n};")


if __name__ == "__main__":
    main()
