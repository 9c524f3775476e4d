#include "tool/types/library.h"

#include <string.h>

#include "tool/symbols/demangle.h"
#include "tool/types/spelling.h"

bool library_owns_file(const char *path)
{
    g_autofree char *forward = path && strchr(path, '\\') ? g_strdelimit(g_strdup(path), "\\", '/') : NULL;
    path = forward ? forward : path;
    return path && strstr(path, "/include/") && strstr(path, "/c++/");
}

bool library_owns_die(Dwarf_Die *function)
{
    return library_owns_file(dwarf_decl_file(function));
}

static Dwarf_Die *innermost_function(struct call_site *site)
{
    guint at = site->scopes->len;
    while (scopes_function(site->scopes, at, &at)) {
        Dwarf_Die *function = &g_array_index(site->scopes, Dwarf_Die, at);
        if (!g_str_has_prefix(die_name(function), "__libcpp_") && !g_str_has_prefix(die_name(function), "operator new"))
            return function;
    }
    return NULL;
}

static bool calls_new(const struct call_site *site)
{
    return site->allocator == ALLOCATOR_NEW || site->allocator == ALLOCATOR_NEW_ARRAY || !site->entry;
}

void library_add_evidence(struct call_site *site)
{
    Dwarf_Die *function = innermost_function(site);
    if (!function || !g_str_has_prefix(die_name(function), "make_unique") || !library_owns_die(function) ||
        !calls_new(site))
        return;
    Dwarf_Die origin = die_origin(function);
    for (int depth = 0; depth < 2; depth++) {
        EACH_CHILD (die, &origin) {
            if (dwarf_tag(&die) != DW_TAG_template_type_parameter)
                continue;
            struct type *type = type_of(site->program->catalog, &die);
            bool is_array = type_is(type, TYPE_ARRAY);
            site->source_size = (struct size_expression){is_array ? SHAPE_ARRAY : SHAPE_SINGLE,
                                                         type_defined(is_array ? type_target(type) : type), NULL};
            evidence_add(site->uses.evidence, (struct type_evidence){site->source_size.type, .kind = EVIDENCE_NEW},
                         "std::make_unique", NULL);
            return;
        }
        die_follow(&origin, DW_AT_specification, &origin);
    }
}

struct type *library_allocated_type(struct call_site *site)
{
    Dwarf_Die *function = innermost_function(site);
    if (!function || strcmp(die_name(function), "allocate") != 0 || !library_owns_die(function))
        return NULL;
    /* Only the default allocator counts. Others, such as polymorphic_allocator, may put many objects in one block. */
    struct catalog *catalog = site->program->catalog;
    Dwarf_Die origin = die_origin(function);
    EACH_CHILD (die, &origin) {
        struct type *owner = dwarf_tag(&die) == DW_TAG_formal_parameter ? type_pointee(type_of(catalog, &die)) : NULL;
        const char *name = owner ? die_name(&owner->die) : "";
        if (g_str_has_prefix(name, "allocator<") || g_str_has_prefix(name, "new_allocator<") ||
            g_str_has_prefix(name, "__new_allocator<"))
            return type_defined(type_pointee(type_of(catalog, function)));
    }
    return NULL;
}

/* A map's node holds a pair whose key is const, or in libc++ a struct of its own. */
static char *name_node(const char *value, const char *of_one, const char *of_pairs)
{
    bool is_entry = g_str_has_prefix(value, "std::__value_type<") || g_str_has_prefix(value, "std::__hash_value_type<");
    g_auto(GStrv) pair = is_entry || g_str_has_prefix(value, "std::pair<") ? spelling_arguments(value) : NULL;
    if (!of_pairs || !pair || g_strv_length(pair) != 2)
        return g_strdup_printf("%s<%s> node", of_one, value);
    if (is_entry)
        return g_strdup_printf("%s<%s, %s> node", of_pairs, pair[0], pair[1]);
    if (g_str_has_suffix(pair[0], " const"))
        return g_strdup_printf("%s<%.*s, %s> node", of_pairs, (int)(strlen(pair[0]) - strlen(" const")), pair[0],
                               pair[1]);
    if (g_str_has_prefix(pair[0], "const ") && !g_str_has_suffix(pair[0], "*"))
        return g_strdup_printf("%s<%s, %s> node", of_pairs, pair[0] + strlen("const "), pair[1]);
    return g_strdup_printf("%s<%s> node", of_one, value);
}

void library_rename(struct inferred_type *inferred)
{
    static const char *const nodes[][3] = {
        {"std::_List_node<", "std::list"},
        {"std::_Fwd_list_node<", "std::forward_list"},
        {"std::_Rb_tree_node<", "std::set", "std::map"},
        {"std::__detail::_Hash_node<", "std::unordered_set", "std::unordered_map"},
        /* libc++ */
        {"std::__list_node<", "std::list"},
        {"std::__forward_list_node<", "std::forward_list"},
        {"std::__tree_node<", "std::set", "std::map"},
        {"std::__hash_node<", "std::unordered_set", "std::unordered_map"},
    };
    g_auto(GStrv) arguments = spelling_arguments(inferred->name);
    g_autofree char *name = NULL;
    if (strcmp(inferred->name, "std::__detail::_Hash_node_base*") == 0 ||
        (g_str_has_prefix(inferred->name, "std::__hash_node_base<") && g_str_has_suffix(inferred->name, "*")))
        inferred->name = intern("hash bucket");
    if (!arguments[0] || (inferred->shape == SHAPE_ARRAY && inferred->exact_size > inferred->unit_size))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(nodes); i++)
        if (g_str_has_prefix(inferred->name, nodes[i][0]))
            name = name_node(arguments[0], nodes[i][1], nodes[i][2]);
    if (g_str_has_prefix(inferred->name, "std::_Sp_counted_ptr_inplace<") ||
        g_str_has_prefix(inferred->name, "std::__shared_ptr_emplace<")) {
        name = g_strdup(arguments[0] + (g_str_has_prefix(arguments[0], "const ") ? strlen("const ") : 0));
        inferred->evidence = intern("std::make_shared, with its counts in the same block");
    } else if (g_str_has_prefix(inferred->name, "std::_Sp_counted_") ||
               g_str_has_prefix(inferred->name, "std::__shared_ptr_pointer<")) {
        name = g_strdup("std::shared_ptr control block");
    }
    if (!name)
        return;
    inferred->name = spelling_normalize(name);
    inferred->shape = inferred->shape == SHAPE_UNCOUNTED ? SHAPE_HEADER : SHAPE_SINGLE;
}

bool library_allocates_string(const struct program *program, const char *symbol, struct inferred_type *inferred)
{
    static const char *const functions[] = {"strdup",    "strndup",  "asprintf", "vasprintf",
                                            "getline",   "getdelim", "realpath", "canonicalize_file_name",
                                            "getcwd",    "tempnam",  "g_strdup", "get_current_dir_name",
                                            "g_strndup", "wcsdup",   NULL};
    const char *name = demangle_symbol(symbol);
    g_autofree char *bare = g_strdup(name + strspn(name, "_"));
    if (g_str_has_suffix(bare, "_chk"))
        bare[strlen(bare) - strlen("_chk")] = '\0';
    /* In msvcrt this is another name of _strdup. */
    if (strcmp(bare, "mbsdup") == 0)
        g_strlcpy(bare, "strdup", sizeof "mbsdup");
    const char *allocating_function = g_strv_contains(functions, bare) ? bare : NULL;
    uint64_t wide_size = program->parts.is_windows ? sizeof(uint16_t) : sizeof(wchar_t);
    bool is_wide = allocating_function && bare[0] == 'w';
    if (g_str_has_prefix(name, "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >::") ||
        g_str_has_prefix(name,
                         "std::__1::basic_string<char, std::__1::char_traits<char>, std::__1::allocator<char> >::"))
        allocating_function = "std::string";
    if (allocating_function)
        *inferred = (struct inferred_type){intern(is_wide ? "wchar_t" : "char"),
                                           intern(allocating_function),
                                           SHAPE_UNCOUNTED,
                                           is_wide ? wide_size : 1,
                                           0,
                                           0};
    return allocating_function != NULL;
}
