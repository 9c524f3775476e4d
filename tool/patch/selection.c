#include "tool/patch/selection.h"

#include <inttypes.h>

#include "tool/symbols/function_pattern.h"
#include "tool/symbols/symbol_names.h"

void selection_init(struct selection *selection, struct code_map *map, const struct trace_request *request)
{
    *selection = (struct selection){request, map, symbol_names_new(map->file->module), g_ptr_array_new()};
}

void selection_clear(struct selection *selection)
{
    symbol_names_free(selection->names);
    g_ptr_array_unref(selection->stray_symbols);
}

static struct source_frame frame_of(const struct selection *selection, const struct code_symbol *symbol)
{
    return symbol_names_get(selection->names, symbol->name, selection->map->file->base + symbol->address);
}

const char *selection_symbol_name(const struct selection *selection, const struct code_symbol *symbol)
{
    return frame_of(selection, symbol).function;
}

const char *selection_part_name(const struct selection *selection, const struct part *part)
{
    if (part->symbol)
        return selection_symbol_name(selection, part->symbol);
    const char *path = selection->request->path, *slash = strrchr(path, '/');
    g_autofree char *name =
        g_strdup_printf("%s+0x%" PRIx64, slash ? slash + 1 : path, selection->map->file->base + part->start);
    return intern(name);
}

static bool add_symbols(struct selection *selection, const char *pattern)
{
    const GArray *symbols = selection->map->file->symbols;
    bool has_matched = false;
    for (guint i = 0; i < symbols->len; i++) {
        const struct code_symbol *symbol = &g_array_index(symbols, struct code_symbol, i);
        struct source_frame frame = frame_of(selection, symbol);
        /* Such as frame_dummy, of the compiler's start-up code. */
        bool is_mere_label = !symbol->size && !code_map_part_at(selection->map, symbol->address);
        if ((is_mere_label && strpbrk(pattern, "*?")) || !function_matches(pattern, &frame))
            continue;
        has_matched = true;
        struct part *part = code_map_part_at(selection->map, symbol->address);
        if (!part || part->start != symbol->address)
            g_ptr_array_add(selection->stray_symbols, (void *)symbol);
        else if (!part->is_cold)
            part->is_selected = part->is_named = true;
    }
    return has_matched;
}

bool selection_add(struct selection *selection, const char *pattern)
{
    bool takes_all = pattern_takes_all(pattern);
    bool has_matched = !takes_all && add_symbols(selection, pattern);
    /* Without the `+`, lua* would take every unnamed function of a program called lua. */
    if (!takes_all && !strchr(pattern, '+'))
        return has_matched;
    EACH_PART (part, selection->map) {
        if (takes_all || (!part->symbol && pattern_matches(pattern, selection_part_name(selection, part)))) {
            has_matched = part->is_selected = true;
            part->is_named |= !strpbrk(pattern, "*?");
        }
    }
    return has_matched;
}
