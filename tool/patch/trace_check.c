#include "tool/patch/trace_check.h"

#include <stdlib.h>

#include "os/cpu.h"
#include "tool/patch/inlined.h"
#include "tool/patch/selection.h"

enum { MAX_SUGGESTIONS = 3, MAX_COMPARED = 64 };

struct suggestion {
    const char *name;
    unsigned distance;
};

/* The fewest edits that turn `wanted` into some part of `name`, in either letter case. Each of the other letters of
 * `name` counts a little. */
static unsigned distance_to(const char *wanted, const char *name)
{
    size_t length = MIN(strlen(wanted), (size_t)MAX_COMPARED), name_length = strcspn(name, "(");
    unsigned edits[MAX_COMPARED + 1], best = (unsigned)length;
    for (size_t i = 0; i <= length; i++)
        edits[i] = (unsigned)i;
    for (size_t at = 0; at < name_length; at++) {
        for (unsigned i = 1, diagonal = 0; i <= length; i++) {
            unsigned replaced = diagonal + (g_ascii_tolower(wanted[i - 1]) != g_ascii_tolower(name[at]));
            diagonal = edits[i];
            edits[i] = MIN(replaced, MIN(edits[i], edits[i - 1]) + 1);
        }
        best = MIN(best, edits[length]);
    }
    return 2 * best > length ? UINT_MAX : 8 * best + (unsigned)MIN(MAX(name_length, length) - length, 12);
}

static int compare_suggestions(const void *first, const void *second)
{
    const struct suggestion *a = first, *b = second;
    return a->distance != b->distance ? (a->distance > b->distance) - (a->distance < b->distance)
                                      : strcmp(a->name, b->name);
}

static void suggest_names(const struct selection *selection, const char *pattern, GString *text)
{
    g_auto(GStrv) pieces = g_strsplit(pattern, "*", -1);
    g_autofree char *wanted = g_strjoinv("", pieces);
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct suggestion));
    const GArray *symbols = selection->map->file->symbols;
    for (guint i = 0; i < symbols->len; i++) {
        const char *name = selection_symbol_name(selection, &g_array_index(symbols, struct code_symbol, i));
        struct suggestion suggestion = {name, distance_to(wanted, name)};
        if (suggestion.distance != UINT_MAX)
            g_array_append_val(all, suggestion);
    }
    g_array_sort(all, compare_suggestions);
    const struct suggestion *sorted = (const struct suggestion *)(void *)all->data;
    for (guint i = 0, shown = 0; i < all->len && shown < MAX_SUGGESTIONS; i++)
        if (i == 0 || sorted[i].name != sorted[i - 1].name)
            g_string_append_printf(text, "%s%.80s", shown++ ? ", " : "; the nearest names are ", sorted[i].name);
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
    struct trace_request request = {patterns, path ? path : executable, program};
    struct code_file file;
    bool is_good = !code_file_open(&file, executable, &(struct error){""}) || check_file(&file, &request, error);
    code_file_close(&file);
    return is_good;
}
