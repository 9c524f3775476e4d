#include "tool/patch/planner.h"

#include "tool/patch/exits.h"
#include "tool/patch/functions.h"
#include "tool/patch/inlined.h"
#include "tool/patch/targets.h"
#include "tool/patch/trampolines.h"
#include "tool/symbols/symbol_table.h"

enum { MAX_NAME_LENGTH = 400, RESERVED_FOR_COUNTS = 256 };

static const char *const reasons[] = {
    [REFUSAL_NO_RULES] = "it has no usable unwind table",
    [REFUSAL_UNDECODED] = "it holds data or an unknown instruction",
    [REFUSAL_SHARED_CODE] = "it shares code with another function",
    [REFUSAL_COMPUTED_JUMP] = "it jumps to an address that it computes",
    [REFUSAL_RUNS_ON] = "it runs on into the code that follows it",
    [REFUSAL_ODD_EXIT] = "it leaves other than by a plain return or tail call",
    [REFUSAL_NOT_CALLED] = "its unwind table does not describe the start of a call",
    [REFUSAL_SHORT_ENTRY] = "there is no room for a jump at its entry",
    [REFUSAL_SHORT_EXIT] = "there is no room for a jump at one of its exits",
    [REFUSAL_SHORT_LOOP] = "a loop returns to its entry, and there is no room to redirect it",
};

struct planner {
    struct code_map map;
    struct selection selection;
    struct moves moves;
    struct trampolines *trampolines;
    GHashTable *interposed; /* in libc, the parts that the library calls on the program's behalf */
    GPtrArray *tail_callees;
    GString *report;
    unsigned selected, patched, instrumented;
};

static void report(GString *lines, enum report_line kind, const char *text, const char *reason)
{
    size_t start = lines->len;
    g_string_append_printf(lines, "%c%.*s", kind, reason || kind == REPORT_INLINED ? MAX_NAME_LENGTH : PATH_MAX, text);
    g_strdelimit(lines->str + start, "\t\n", ' ');
    g_string_append_printf(lines, "%s%s\n", reason ? "\t" : "", reason ? reason : "");
    if (lines->len > MAX_REPORT_SIZE - RESERVED_FOR_COUNTS)
        g_string_truncate(lines, start);
}

static void refuse(struct planner *planner, const char *name, bool is_named, enum refusal refusal)
{
    planner->selected++;
    report(planner->report, is_named ? REPORT_NAMED_REFUSED : REPORT_REFUSED, name, reasons[refusal]);
}

static void select_functions(struct planner *planner)
{
    const struct trace_request *request = planner->selection.request;
    g_autoptr(GString) named = g_string_new("");
    bool takes_all = false;
    for (struct text rest = text_of(request->patterns); rest.length;) {
        struct trace_pattern pattern = trace_patterns_take(&rest);
        if (!trace_pattern_applies(&pattern, request->path, request->program))
            continue;
        g_autofree char *function = g_strndup(pattern.function.data, pattern.function.length);
        g_autofree char *whole = g_strndup(pattern.whole.data, pattern.whole.length);
        if (selection_add(&planner->selection, function))
            report(planner->report, REPORT_MATCHED, whole, NULL);
        takes_all |= pattern_takes_all(function);
        if (!pattern_takes_all(function))
            g_string_append_printf(named, "%s%s", named->len ? "," : "", function);
    }
    if (takes_all && code_map_is_mostly_unknown(&planner->map)) {
        g_autofree char *module = g_path_get_basename(request->path);
        g_autofree char *what = g_strconcat("most of ", module, NULL);
        report(planner->report, REPORT_NAMED_REFUSED, what, "it has neither symbols nor unwind tables");
    }
    g_autoptr(GPtrArray) names = inlined_functions(planner->map.file, named->str);
    for (guint i = 0; i < names->len && planner->report->len < MAX_REPORT_SIZE / 2; i++)
        report(planner->report, REPORT_INLINED, names->pdata[i], NULL);
}

/* Any other call from the library to libc is the library's own. */
static void find_interposed(struct planner *planner, const char *library)
{
    Dwfl *session;
    Dwfl_Module *module = binary_open_module(library, -1, &session);
    g_autoptr(GHashTable) exported = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct elf_symbol symbol;
    for (int cursor = 0; module && symbol_table_next(module, &cursor, &symbol);)
        if (symbol.is_defined && !symbol.is_local && strcmp(symbol.name, "_dl_find_object") != 0)
            g_hash_table_add(exported, g_strndup(symbol.name, strcspn(symbol.name, "@")));
    dwfl_end(session);
    const GArray *symbols = planner->map.file->symbols;
    for (guint i = 0; i < symbols->len; i++) {
        const struct code_symbol *each = &g_array_index(symbols, struct code_symbol, i);
        g_autofree char *name = g_strndup(each->name, strcspn(each->name, "@"));
        if (g_hash_table_contains(exported, name))
            g_hash_table_add(planner->interposed, code_map_part_at(&planner->map, each->address));
    }
}

/* A call goes on in the function that it ends by jumping to, so that function's exits are needed too. */
static void find_tail_callees(struct planner *planner, const struct part *function)
{
    const struct code_file *file = planner->map.file;
    EACH_PART_OF (part, function) {
        EACH_INSTRUCTION (at, part) {
            bool is_jump = instruction_is_branch(at) || at->form.kind == INSTRUCTION_INDIRECT_JUMP;
            if (!is_jump || function_holds(function, at->target))
                continue;
            uint32_t slot = instruction_is_branch(at) ? code_file_stub_slot(file, at->target) : at->target;
            struct part *callee = code_map_part_at(&planner->map, slot ? code_file_own_target(file, slot) : at->target);
            if (callee && callee->owner == callee && !callee->is_selected && !callee->is_tail_callee) {
                callee->is_tail_callee = true;
                g_ptr_array_add(planner->tail_callees, callee);
            }
        }
    }
}

static enum refusal patch(struct planner *planner, const struct part *function)
{
    enum refusal refusal = function_refusal(&planner->map, function);
    if (refusal || (refusal = moves_choose(&planner->moves, function, function->is_selected)))
        return refusal;
    bool ignores_own_calls = planner->map.file->is_libc && !g_hash_table_contains(planner->interposed, function);
    trampolines_add(planner->trampolines, &planner->moves,
                    (function->is_selected ? 0 : HOOK_IS_UNSELECTED) |
                        (ignores_own_calls ? HOOK_IGNORES_OWN_CALLS : 0));
    find_tail_callees(planner, function);
    return REFUSAL_NONE;
}

static void patch_and_count(struct planner *planner, const struct part *part, GPtrArray *postponed)
{
    enum refusal refusal = part->owner == part ? patch(planner, part)
                           : part->owner       ? REFUSAL_SHARED_CODE
                                               : REFUSAL_NOT_CALLED;
    if (postponed && refusal >= REFUSAL_SHORT_ENTRY && refusal <= REFUSAL_SHORT_LOOP)
        g_ptr_array_add(postponed, (void *)part);
    else if (refusal == REFUSAL_INSTRUMENTED)
        planner->instrumented++;
    else if (refusal)
        refuse(planner, selection_part_name(&planner->selection, part), part->is_named, refusal);
    else
        planner->selected++, planner->patched++;
}

static void patch_selected(struct planner *planner)
{
    g_autoptr(GPtrArray) postponed = g_ptr_array_new();
    EACH_PART (part, &planner->map)
        if (part->is_selected && (part->owner == part || part->is_named))
            patch_and_count(planner, part, postponed);
    planner->moves.may_borrow = true;
    for (guint i = 0; i < postponed->len; i++)
        patch_and_count(planner, postponed->pdata[i], NULL);
    for (guint i = 0; i < planner->tail_callees->len; i++)
        patch(planner, planner->tail_callees->pdata[i]);
    for (guint i = 0; i < planner->selection.stray_symbols->len; i++) {
        const struct code_symbol *symbol = planner->selection.stray_symbols->pdata[i];
        refuse(planner, selection_symbol_name(&planner->selection, symbol), true,
               code_map_part_at(&planner->map, symbol->address) ? REFUSAL_SHARED_CODE : REFUSAL_NO_RULES);
    }
}

static void plan_file(struct planner *planner, const struct code_file *file, const struct trace_request *request,
                      const char *library)
{
    code_map_read(&planner->map, file);
    selection_init(&planner->selection, &planner->map, request);
    moves_init(&planner->moves, &planner->map, !request->has_shadow_stack);
    select_functions(planner);
    bool has_any = false;
    EACH_PART (part, &planner->map)
        has_any |= part->is_selected;
    if (has_any) {
        code_map_decode(&planner->map);
        targets_find(&planner->map);
        functions_join(&planner->map);
    }
    if (file->is_libc)
        find_interposed(planner, library);
    patch_selected(planner);
    g_string_append_printf(planner->report, "%c%u %u %u\n", REPORT_COUNTS, planner->selected, planner->patched,
                           planner->instrumented);
    moves_clear(&planner->moves);
    selection_clear(&planner->selection);
    code_map_clear(&planner->map);
}

GBytes *planner_plan(const char *file, const struct trace_request *request, const char *library)
{
    struct trampolines trampolines;
    trampolines_init(&trampolines);
    g_autoptr(GString) lines = g_string_new("");
    g_autoptr(GHashTable) interposed = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) tail_callees = g_ptr_array_new();
    struct planner planner = {
        .trampolines = &trampolines, .interposed = interposed, .tail_callees = tail_callees, .report = lines};
    struct code_file code;
    struct error error;
    const char *failure = code_file_open(&code, file, &error) ? patch_decoder_open() : error.text;
    if (failure)
        report(lines, REPORT_ERROR, failure, NULL);
    else
        plan_file(&planner, &code, request, library);
    code_file_close(&code);
    GBytes *plan = trampolines_finish(&trampolines, lines);
    trampolines_clear(&trampolines);
    return plan;
}
