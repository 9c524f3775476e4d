/* Makes sure that the names in a `check` exist. Otherwise a rename would leave a limit that nothing can exceed. */
#include "settings/patterns.h"
#include "tool/capture/process.h"
#include "tool/cli/check/check.h"
#include "tool/cli/nearest_names.h"
#include "tool/replay/runtimes.h"
#include "tool/replay/typing.h"
#include "tool/report/sample_filter.h"
#include "tool/symbols/definitions.h"
#include "tool/symbols/function_pattern.h"
#include "tool/symbols/pe/llvm_tool.h"
#include "tool/symbols/pe/windows_modules.h"

struct binaries {
    GPtrArray *opened;
    /* Only their exports count: libc has a private `cleanup` and a `node_t`, and our library a `grow`, which would
     * stand in for the user's. */
    GPtrArray *runtimes;
    const char *unreadable, *error; /* the path of the first that could not be opened, and why */
    const char *without_dwarf;      /* a program that has no debug information */
};

static void open_module(struct binaries *binaries, const struct recorded_module *module)
{
    const char *error = NULL;
    struct binary *binary = binary_open(&module->identity, 1, &error);
    bool is_runtime = is_runtime_module(module->identity.path) || windows_module_is_profiler(module->identity.path) ||
                      windows_module_is_system(module->identity.path) ||
                      g_str_has_prefix(short_path(module->identity.path), "libspall-alloc.so");
    if (binary)
        g_ptr_array_insert(is_runtime ? binaries->runtimes : binaries->opened, module->is_program ? 0 : -1, binary);
    if (binary && module->is_program && !binary_has_debug_info(binary))
        binaries->without_dwarf = module->identity.path;
    if (!binary && !binaries->unreadable && strchr(module->identity.path, '/')) {
        binaries->unreadable = module->identity.path;
        binaries->error = error;
    }
}

static struct binaries open_binaries(const struct capture *capture)
{
    struct binaries binaries = {.opened = g_ptr_array_new_with_free_func((GDestroyNotify)binary_close),
                                .runtimes = g_ptr_array_new_with_free_func((GDestroyNotify)binary_close)};
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    EACH_POINTER (struct process, process, capture->processes) {
        for (guint i = 0; i < process->modules->len; i++) {
            const struct recorded_module *module = &g_array_index(process->modules, struct recorded_module, i);
            if (g_hash_table_add(seen, g_strconcat(module->identity.build_id, module->identity.path, NULL)))
                open_module(&binaries, module);
        }
    }
    return binaries;
}

static void close_binaries(struct binaries *binaries)
{
    g_ptr_array_unref(binaries->opened);
    g_ptr_array_unref(binaries->runtimes);
}

/* A Windows program may have its names nowhere but in a PDB. */
static const char *explain_unread_pe(const struct binaries *binaries)
{
    EACH_POINTER (struct binary, binary, binaries->opened)
        if (binary_parts(binary)->is_windows && binary_unread_debug_info(binary))
            return intern_printable(text_of(binary_unread_debug_info(binary)));
    return llvm_tool_error();
}

static void say_unknown(const char *flag, const char *absence, const struct nearest_names *nearest,
                        const struct binaries *binaries)
{
    g_autoptr(GString) text = g_string_new(absence);
    const char *unread = binaries ? explain_unread_pe(binaries) : NULL;
    nearest_names_describe(nearest, text);
    if (binaries && binaries->unreadable)
        g_string_append_printf(text, ". %s %s; see --symbols", binaries->unreadable, binaries->error);
    else if (unread)
        g_string_append_printf(text, ". %s", unread);
    else if (binaries && binaries->without_dwarf)
        g_string_append_printf(text, ". %s has no debug information; build it with -g", binaries->without_dwarf);
    cli_say("bad --%s '%s': %s", flag, nearest->typed, text->str);
}

static bool is_function(void *pattern, const struct source_frame *function)
{
    return function_matches(pattern, function);
}

static bool offer_function(void *nearest, const struct source_frame *function)
{
    nearest_names_offer(nearest, function->function);
    return false;
}

static bool each_function(const struct binaries *binaries, function_visitor *visit, void *context)
{
    EACH_POINTER (struct binary, binary, binaries->opened)
        if (definitions_each_symbol(binary, true, visit, context) || definitions_each_function(binary, visit, context))
            return true;
    EACH_POINTER (struct binary, binary, binaries->runtimes)
        if (definitions_each_symbol(binary, false, visit, context))
            return true;
    return false;
}

static bool profile_has_function(const struct heap_profile *profile, const char *pattern)
{
    return profile && stack_filter_has_seen(grouper_filter(profile->grouper)->stacks, pattern);
}

bool check_function_name(const struct check *check, const char *flag, const char *pattern)
{
    /* A function that is ignored may be one that the change has removed. */
    if (profile_has_function(check->profile, pattern) ||
        (strcmp(flag, "ignore") == 0 && profile_has_function(check->baseline, pattern)))
        return true;
    struct binaries binaries = open_binaries(check->context->captures->pdata[0]);
    bool exists = each_function(&binaries, is_function, (void *)pattern);
    if (!exists) {
        struct nearest_names nearest = {.typed = pattern};
        for (guint i = 0; check->calls && i < check->calls->functions->len; i++)
            if (check->calls->functions->pdata[i])
                nearest_names_offer(&nearest, ((struct function_stats *)check->calls->functions->pdata[i])->name);
        each_function(&binaries, offer_function, &nearest);
        say_unknown(flag, "no binary of the capture has such a function", &nearest, &binaries);
    } else if (binaries.without_dwarf && strcmp(flag, "function") == 0) {
        diagnostics_add_warning(&check->context->diagnostics,
                                "%s has no debug information, so inlined calls of %s cannot be seen; build it with -g",
                                short_path(binaries.without_dwarf), intern_printable(text_of(pattern)));
    }
    close_binaries(&binaries);
    return exists;
}

static bool check_function_list(const struct check *check, const char *flag, const char *list)
{
    unsigned count = 0;
    for (struct text rest = text_of(list); rest.length;) {
        struct text pattern = patterns_take(&rest);
        g_autofree char *typed = g_strndup(pattern.data, pattern.length);
        count += pattern.length > 0;
        if (pattern.length > 0 && !check_function_name(check, flag, typed))
            return false;
    }
    if (count == 0)
        cli_say("bad --%s '%s': it names no function", flag, list);
    return count > 0;
}

static bool offer_thread(const struct query *query, const struct recorded_thread *thread, struct nearest_names *nearest)
{
    nearest_names_offer(nearest, thread->name);
    return query->thread[0] && query_wants_thread(query, thread);
}

/* A thread with no events is known only by the name that it was given. One with events has only its last name. */
static bool offer_silent_thread(const struct query *query, const struct process *process, uint32_t tid,
                                const char *name, struct nearest_names *nearest)
{
    EACH_POINTER (struct recorded_thread, thread, process->threads)
        if (thread->tid == tid)
            return false;
    return offer_thread(query, &(struct recorded_thread){.tid = tid, .name = name}, nearest);
}

static bool check_thread_name(const struct check *check)
{
    const struct query *query = &check->context->query;
    const struct capture *capture = check->context->captures->pdata[0];
    struct nearest_names nearest = {.typed = query->thread};
    EACH_POINTER (struct recorded_thread, thread, capture->threads)
        if (offer_thread(query, thread, &nearest))
            return true;
    EACH_POINTER (struct process, process, capture->processes) {
        if (offer_silent_thread(query, process, process->pid, process->name, &nearest))
            return true;
        EACH_BLOCK (block, process)
            if (block->header.kind == BLOCK_THREAD_NAMED &&
                offer_silent_thread(query, process, block->header.thread_id,
                                    intern_field((const char *)block->payload, block->header.length), &nearest))
                return true;
    }
    say_unknown("thread", "the capture has no such thread", &nearest, NULL);
    return false;
}

struct type_search {
    const char *pattern;
    const struct sample_filter *filter;
    bool exists;
    uint64_t size;
    const char *shown_as; /* another name of the type, under which the capture has blocks */
    struct nearest_names nearest;
};

static bool examine_type(void *context, const struct defined_type *type)
{
    struct type_search *search = context;
    g_autofree char *array = g_strconcat(type->name, "[]", NULL);
    bool is_named = typing_matches(search->pattern, array);
    const char *other = is_named                                                        ? type->target
                        : type->target && typing_matches(search->pattern, type->target) ? type->name
                                                                                        : NULL;
    search->exists |= is_named;
    search->size = is_named && type->size ? type->size : search->size;
    if (other && sample_filter_has_seen_type(search->filter, other))
        search->shown_as = other;
    if (!search->exists)
        nearest_names_offer(&search->nearest, type->name);
    return search->shown_as != NULL;
}

/* The type exists and no block is known to have it. Its blocks may be those whose type could not be inferred. */
static void look_for_untyped_blocks(struct check *check, const struct type_search *search)
{
    g_autoptr(GPtrArray) rows = heap_rows(&check->profile->excluded[EXCLUDED_UNTYPED], METRIC_ALLOCATED, SORT_BYTES);
    EACH_POINTER (struct row, row, rows)
        if (search->size && row->group->size == search->size)
            check_reject_as_incomplete(check,
                                       "no block is known to be a %s, but blocks of unknown type have its size (%s, in "
                                       "%s sample%s), so the capture cannot pass",
                                       search->pattern, format_bytes((double)search->size).text,
                                       format_count((double)row->tally.samples).text,
                                       plural((double)row->tally.samples));
}

static bool has_pdb(const struct binaries *binaries)
{
    EACH_POINTER (struct binary, binary, binaries->opened)
        if (binary_parts(binary)->pdb)
            return true;
    return false;
}

static bool check_type_name(struct check *check)
{
    const char *pattern = check->context->query.type;
    struct type_search search = {pattern, grouper_filter(check->profile->grouper), .nearest = {.typed = pattern}};
    if (sample_filter_has_seen_type(search.filter, pattern) || strcmp(pattern, UNKNOWN_TYPE) == 0)
        return true;
    g_autoptr(GPtrArray) seen = sample_filter_seen_types(search.filter);
    EACH_POINTER (const char, type, seen)
        nearest_names_offer(&search.nearest, type);
    struct binaries binaries = open_binaries(check->context->captures->pdata[0]);
    EACH_POINTER (struct binary, binary, binaries.opened)
        if (definitions_each_type(binary, examine_type, &search))
            break;
    if (search.shown_as)
        cli_say("bad --type '%s': the capture knows that type as %s", pattern, search.shown_as);
    else if (!search.exists && has_pdb(&binaries))
        say_unknown("type",
                    "no block of the capture has such a type, and a program with a PDB has types only from tags",
                    &search.nearest, NULL);
    else if (!search.exists)
        say_unknown("type", "no block or binary of the capture has such a type", &search.nearest, &binaries);
    else
        look_for_untyped_blocks(check, &search);
    close_binaries(&binaries);
    return search.exists && !search.shown_as;
}

bool check_filter_names(struct check *check)
{
    const struct query *query = &check->context->query;
    EACH_POINTER (const char, list, query->ignored)
        if (!check_function_list(check, "ignore", list))
            return false;
    return (!query->thread || check_thread_name(check)) && (!query->type || check_type_name(check)) &&
           (!query->function || check_function_list(check, "function", query->function));
}
