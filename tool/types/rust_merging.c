#include "tool/types/rust_merging.h"

#include <string.h>

#include "tool/types/rust_names.h"

enum { MAX_GENERIC_CALLERS = 4, MAX_VISITED_TYPES = 2000 };

static Dwarf_Die *scope_at(const struct call_site *site, guint position)
{
    return &g_array_index(site->scopes, Dwarf_Die, position);
}

/* Whether `wanted` is in `name` as a whole generic argument, at any depth. */
static bool mentions(const char *name, const char *wanted)
{
    for (const char *at = name; name[0] && wanted[0] && (at = strstr(at + 1, wanted));)
        if (strchr("<([& ", at[-1]) && at[strlen(wanted)] && strchr(",;>)]", at[strlen(wanted)]))
            return true;
    return false;
}

/* Whether the frame's function has instances in which the type named `written` would be another. */
static bool is_generic_over(const struct call_site *site, const char *written)
{
    const char *name = die_name(scope_at(site, 0));
    g_auto(GStrv) arguments = rust_name_arguments(name);
    for (char **each = arguments; *each; each++)
        if (strcmp(*each, "alloc::alloc::Global") != 0 && mentions(written, *each))
            return true;
    return mentions(name, written);
}

/* DWARF does not give rustc's flags, but only unoptimised code keeps a parameter in its frame throughout. */
static bool is_optimised(const struct call_site *site)
{
    EACH_CHILD (die, scope_at(site, 0)) {
        Dwarf_Attribute location;
        Dwarf_Op *operations;
        size_t count;
        if (dwarf_tag(&die) == DW_TAG_formal_parameter && dwarf_attr(&die, DW_AT_location, &location) &&
            dwarf_getlocation(&location, &operations, &count) == 0 && count > 0 && operations->atom == DW_OP_fbreg)
            return false;
    }
    return true;
}

static bool is_rival(const struct rust_argument *argument, Dwarf_Die *type)
{
    const char *name = die_name(type);
    if (!g_str_has_prefix(name, argument->holder))
        return false;
    Dwarf_Die held = *type;
    if (dwarf_tag(type) != DW_TAG_pointer_type)
        for (int status = dwarf_child(type, &held); status == 0 && dwarf_tag(&held) != DW_TAG_template_type_parameter;)
            status = dwarf_siblingof(&held, &held);
    Dwarf_Word size = sizeof(void *);
    if (!die_follow(&held, DW_AT_type, &held) ||
        (dwarf_tag(&held) != DW_TAG_pointer_type && dwarf_aggregate_size(&held, &size) != 0) || size != argument->size)
        return false;
    g_auto(GStrv) names = rust_name_arguments(name);
    return names[0] && strcmp(names[0], argument->name) != 0;
}

/* Searches a variable's type, and the types of its members, variants and generic arguments. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DIE_DEPTH */
static bool reaches_rival(const struct rust_argument *argument, Dwarf_Die *die, GHashTable *visited, int depth)
{
    if (depth == MAX_DIE_DEPTH || g_hash_table_size(visited) >= MAX_VISITED_TYPES)
        return false;
    Dwarf_Die type;
    if (die_follow(die, DW_AT_type, &type) && g_hash_table_add(visited, type.addr) &&
        (is_rival(argument, &type) || reaches_rival(argument, &type, visited, depth + 1)))
        return true;
    EACH_CHILD (child, die) {
        int tag = dwarf_tag(&child);
        if ((die_is_variable(&child) || tag == DW_TAG_member || tag == DW_TAG_variant_part || tag == DW_TAG_variant ||
             tag == DW_TAG_template_type_parameter || tag == DW_TAG_lexical_block) &&
            reaches_rival(argument, &child, visited, depth + 1))
            return true;
    }
    return false;
}

/* What a caller's own generic arguments would show: K, V for a table of (K, V), and T for an RcInner<T>. */
static char *as_written(const struct rust_argument *argument)
{
    bool is_wrapped = g_str_has_prefix(argument->holder, "NonNull<") ||
                      (argument->name[0] == '(' && g_str_has_prefix(argument->holder, "RawTable<"));
    g_auto(GStrv) inner = is_wrapped ? rust_name_arguments(argument->name) : NULL;
    if (inner && inner[0] && inner[1] && (strcmp(inner[1], "()") == 0 || g_str_has_suffix(inner[1], "::SetValZST")))
        return g_strdup(inner[0]);
    return inner && inner[0] ? g_strjoinv(", ", inner) : g_strdup(argument->name);
}

bool rust_may_be_folded(struct stack_reader *reader, const struct rust_argument *argument)
{
    unsigned depth = argument->depth;
    struct call_site *site = stack_site_at(reader, depth);
    g_autofree char *written = as_written(argument);
    if (!is_generic_over(site, written) || !(argument->size ? is_optimised(site) : argument->is_inlined))
        return false;
    while (is_generic_over(site, written) && depth < argument->depth + MAX_GENERIC_CALLERS &&
           depth + 1 < MAX_INFERENCE_DEPTH) {
        site = stack_site_at(reader, ++depth);
        if (!site || !site->is_rust)
            return false;
    }
    for (guint i = 1; i < site->scopes->len && !is_generic_over(site, written); i++)
        if (mentions(die_name(scope_at(site, i)), written))
            return false;
    if (!argument->size)
        return true;
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    for (guint i = site->scopes->len; i-- > 0;) {
        Dwarf_Die origin = die_origin(scope_at(site, i));
        if (die_is_function(&origin) && reaches_rival(argument, &origin, visited, 0))
            return true;
    }
    return false;
}
