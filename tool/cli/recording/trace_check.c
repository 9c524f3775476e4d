#include "tool/cli/recording/trace_check.h"

#include <stdlib.h>

#include "tool/cli/nearest_names.h"
#include "tool/patch/inlined.h"
#include "tool/patch/selection.h"

static void suggest_names(const struct selection *selection, const char *pattern, GString *text)
{
    g_auto(GStrv) pieces = g_strsplit(pattern, "*", -1);
    g_autofree char *typed = g_strjoinv("", pieces);
    struct nearest_names nearest = {.typed = typed};
    const GArray *symbols = selection->map->file->symbols;
    for (guint i = 0; i < symbols->len; i++)
        nearest_names_offer(&nearest, selection_symbol_name(selection, &g_array_index(symbols, struct code_symbol, i)));
    nearest_names_describe(&nearest, text);
}

static bool is_imported(const struct code_file *file, const char *pattern)
{
    g_autoptr(GList) names = g_hash_table_get_values(file->imports);
    for (const GList *name = names; name; name = name->next)
        if (name->data && pattern_matches(pattern, name->data))
            return true;
    return false;
}

static bool explain_no_match(const struct selection *selection, const char *pattern, struct error *error)
{
    const struct code_file *file = selection->map->file;
    g_autoptr(GString) text = g_string_new("");
    g_string_printf(text, "--trace: no function of %.80s matches '%.80s'", selection->request->program, pattern);
    g_autoptr(GPtrArray) inlined = inlined_functions(file, pattern);
    size_t unnamed = 0;
    EACH_PART (part, selection->map)
        unnamed += !part->symbol;
    if (inlined->len) {
        g_string_append(text, ": the compiler has inlined every call of it");
    } else if (is_imported(file, pattern)) {
        g_string_append_printf(text, "; it is in a library, so write '%.80s@*'", pattern);
    } else if (code_map_is_mostly_unknown(selection->map)) {
        g_string_append(text, ": most of its code has neither symbols nor unwind tables");
    } else {
        suggest_names(selection, pattern, text);
        if (unnamed > selection->map->part_count / 8)
            g_string_append(text, "; it is stripped, and '*' also takes functions that have no name");
        g_string_append(text, "; for a library or a program that it starts, write FUNCTION@MODULE");
    }
    return error_set(error, "%s", text->str);
}

static bool check_file(const struct code_file *file, const struct trace_request *request, struct error *error)
{
    struct code_map map;
    struct selection selection;
    code_map_read(&map, file);
    selection_init(&selection, &map, request);
    bool is_good = true;
    for (struct text rest = text_of(request->patterns); is_good && rest.length;) {
        struct trace_pattern pattern = trace_patterns_take(&rest);
        g_autofree char *function = g_strndup(pattern.function.data, pattern.function.length);
        is_good = pattern.module.length || !function[0] || selection_add(&selection, function) ||
                  explain_no_match(&selection, function, error);
    }
    selection_clear(&selection);
    code_map_clear(&map);
    return is_good;
}

bool trace_check(const char *executable, const char *patterns, struct error *error)
{
    const char *failure = patterns[0] ? patch_decoder_open() : NULL;
    if (failure || !patterns[0])
        return !failure || error_set(error, "--trace: %s", failure);
    g_autofree char *path = realpath(executable, NULL);
    g_autofree char *program = g_path_get_basename(executable);
    struct trace_request request = {patterns, path ? path : executable, .program = program};
    struct code_file file;
    bool is_good = !code_file_open(&file, executable, &(struct error){""}) || check_file(&file, &request, error);
    code_file_close(&file);
    return is_good;
}
