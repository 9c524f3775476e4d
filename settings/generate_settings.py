"""Prints the C for settings_table.py, without the help texts. usage: generate_settings.py h|c"""
import sys

from settings_table import SETTINGS, Setting

NOTICE = "/* Generated from settings/settings_table.py. */"


def short_name(setting: Setting) -> str:
    return setting.variable.removeprefix("SPALL_ALLOC_")


def header() -> list[str]:
    fields = [f"{setting.kind.c_type} {setting.field};" for setting in SETTINGS if setting.kind.c_type]
    fields += [f"bool {setting.given_field};" for setting in SETTINGS if setting.given_field]
    fields.sort(key=lambda field: field.startswith("bool "))  # avoids padding
    return [NOTICE, "#pragma once",
            *(f'#define {short_name(setting)}_VARIABLE "{setting.variable}"' for setting in SETTINGS),
            " \\\n    ".join(["#define SETTINGS_TABLE_FIELDS", *fields])]


def parser_call(setting: Setting, text: str) -> str:
    return f"{setting.kind.parser}({text}, &settings->{setting.field}, error)"


def setter(setting: Setting) -> list[str]:
    return [f"static bool set_{short_name(setting).lower()}(struct settings *settings, const char *text, struct error *error)",
            "{",
            *([f"    settings->{setting.given_field} = true;"] if setting.given_field else []),
            f"    return {parser_call(setting, 'text')};",
            "}"]


def source() -> list[str]:
    defaults = [parser_call(setting, f'"{setting.default}"') for setting in SETTINGS if setting.default]
    return [NOTICE, '#include "settings/quantity.h"', '#include "settings/settings.h"', '#include "settings/values.h"',
            '#include "settings/trace_patterns.h"',
            *(line for setting in SETTINGS for line in setter(setting)),
            "const struct setting settings_table[] = {",
            *(f'    {{"{setting.variable}", set_{short_name(setting).lower()}, NEEDS_{setting.needs}}},'
              for setting in SETTINGS),
            "    {0},",
            "};",
            "bool settings_table_apply_defaults(struct settings *settings, struct error *error)",
            "{",
            "    return " + " &&\n           ".join(defaults) + ";",
            "}"]


if __name__ == "__main__":
    print("\n".join({"h": header, "c": source}[sys.argv[1]]()))
