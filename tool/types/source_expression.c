#include "tool/types/source_expression.h"

#include "tool/symbols/demangle.h"
#include "tool/types/spelling.h"

static Dwarf_Die *scope_at(const struct name_scope *scope, guint position)
{
    return &g_array_index(scope->scopes, Dwarf_Die, position);
}

/* Also searches the abstract origins, because an instance may omit their declarations. */
static bool find_local(const struct name_scope *scope, const char *name, bool is_variable, Dwarf_Die *found)
{
    for (guint i = scope->end; i-- > scope->function;) {
        Dwarf_Die blocks[] = {*scope_at(scope, i), die_origin(scope_at(scope, i))};
        for (size_t j = 0; j < G_N_ELEMENTS(blocks); j++) {
            EACH_CHILD (die, &blocks[j]) {
                int tag = dwarf_tag(&die);
                bool is_type = die_is_record(&die) || tag == DW_TAG_typedef || tag == DW_TAG_template_type_parameter;
                if ((is_variable ? die_is_variable(&die) : is_type) && strcmp(die_name(&die), name) == 0) {
                    *found = die;
                    return true;
                }
            }
        }
    }
    return false;
}

static struct unit_index *unit_of(const struct name_scope *scope)
{
    Dwarf_Die origin = die_origin(scope_at(scope, scope->function));
    return catalog_unit_of(scope->catalog, &origin);
}

static struct type *class_of_method(const struct name_scope *scope)
{
    Dwarf_Die self;
    return find_local(scope, "this", true, &self) ? type_pointee(type_of(scope->catalog, &self)) : NULL;
}

static struct type *type_of_variable(const struct name_scope *scope, const char *name)
{
    Dwarf_Die variable;
    if (find_local(scope, name, true, &variable))
        return type_of(scope->catalog, &variable);
    struct type *type = type_member_named(class_of_method(scope), name);
    GArray *named = type ? NULL : unit_named(unit_of(scope), name);
    for (guint i = 0; named && i < named->len; i++) {
        variable = g_array_index(named, Dwarf_Die, i);
        if (!die_is_variable(&variable))
            continue;
        if (type && !type_equals(type, type_of(scope->catalog, &variable)))
            return NULL;
        type = type_of(scope->catalog, &variable);
    }
    return type;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by the length that source_type_of allows */
static struct type *evaluate(const struct name_scope *scope, const struct token *first, const struct token *end)
{
    if (first >= end)
        return NULL;
    if (token_is(first, "*"))
        return type_target(evaluate(scope, first + 1, end));
    bool is_group = token_is(first, "(") && first->partner;
    struct type *type = is_group ? evaluate(scope, first + 1, first + first->partner)
                                 : type_without_reference(type_of_variable(scope, first->text));
    for (const struct token *at = first + 1 + (is_group ? first->partner : 0); type && at < end; at++) {
        if (token_is(at, "[") && at->partner) {
            type = type_target(type);
            at += at->partner;
        } else if (token_is(at, "->") || token_is(at, ".")) {
            type = type_without_reference(type_member_named(token_is(at, ".") ? type : type_target(type), at[1].text));
            at++;
        } else if (!token_is(at, "++") && !token_is(at, "--")) {
            return NULL;
        }
    }
    return type;
}

struct type *source_type_of(const struct name_scope *scope, const struct token *first, const struct token *end)
{
    return end - first <= MAX_DIE_DEPTH ? evaluate(scope, first, end) : NULL;
}

/* The compilers' spellings of a built-in type differ, so they are tried in turn. */
static struct type *built_in(const struct name_scope *scope, const char *name)
{
    static const char *const spellings[][4] = {
        {"unsigned", "unsigned int"},
        {"signed", "int"},
        {"bool", "_Bool"},
        {"long", "long int"},
        {"short", "short int"},
        {"long long", "long long int"},
        {"unsigned long", "long unsigned int", "unsigned long int"},
        {"unsigned short", "short unsigned int", "unsigned short int"},
        {"unsigned long long", "long long unsigned int", "unsigned long long int"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        for (const char *const *spelling = spellings[i]; g_strv_contains(spellings[i], name) && *spelling; spelling++) {
            GArray *named = unit_named(unit_of(scope), *spelling);
            if (named)
                return type_from(scope->catalog, &g_array_index(named, Dwarf_Die, 0));
        }
    }
    return NULL;
}

static bool is_named(struct catalog *catalog, Dwarf_Die *die, const char *wanted)
{
    g_autoptr(GString) qualified = g_string_new("");
    catalog_append_qualified(catalog, die, qualified);
    const char *name = spelling_normalize(qualified->str);
    size_t extra = strlen(name) - strlen(wanted);
    if (!g_str_has_suffix(name, wanted) || (extra > 0 && name[extra - 1] != ':'))
        return false;
    /* Excludes names nested in the standard library, which could be mistaken for the program's types or for template
     * parameters. */
    return extra == 0 || extra == strlen("std::") || !(g_str_has_prefix(name, "std::") || name[0] == '_');
}

static struct type *find_type(const struct name_scope *scope, const char *last_word, const char *whole, bool is_tag)
{
    struct type *found = NULL;
    GArray *named = unit_named(unit_of(scope), last_word);
    for (guint i = 0; named && i < named->len; i++) {
        Dwarf_Die *die = &g_array_index(named, Dwarf_Die, i);
        bool is_tagged = die_is_record(die) || dwarf_tag(die) == DW_TAG_enumeration_type;
        if (die_is_variable(die) || (is_tag ? !is_tagged : is_tagged && !unit_of(scope)->is_cpp) ||
            !is_named(scope->catalog, die, whole))
            continue;
        struct type *type = type_from(scope->catalog, die);
        if (!type || (found && found->die.addr != type->die.addr &&
                      (!type_equals(found, type) ||
                       (found->size && type->size && type->kind == TYPE_RECORD && !unit_of(scope)->is_cpp))))
            return NULL;
        found = found && found->size ? found : type;
    }
    return found;
}

bool source_type_named(const struct name_scope *scope, const struct token *first, const struct token *end,
                       struct type **type)
{
    static const char *const tags[] = {"struct", "union", "enum", "class", NULL};
    static const char *const qualifiers[] = {"const", "volatile", "typename", NULL};
    g_autoptr(GString) text = g_string_new("");
    const char *last_word = NULL;
    bool is_tag = false;
    int depth = 0;
    for (const struct token *at = first; at < end; at++) {
        depth += token_is(at, "<") - token_is(at, ">");
        is_tag |= depth == 0 && g_strv_contains(tags, at->text);
        if (g_strv_contains(tags, at->text) || (depth == 0 && g_strv_contains(qualifiers, at->text)))
            continue;
        if (depth == 0 && !token_is_word(at) && !token_is(at, "::") && !token_is(at, ">"))
            return false;
        if (text->len && token_is_word(at) && token_is_word(at - 1))
            g_string_append_c(text, ' ');
        g_string_append(text, at->text);
        last_word = depth == 0 && token_is_word(at) ? at->text : last_word;
    }
    Dwarf_Die local;
    *type = NULL;
    if (!last_word || strcmp(text->str, "void") == 0)
        return last_word != NULL;
    if (!is_tag && find_local(scope, text->str, true, &local))
        return false;
    if (find_local(scope, text->str, false, &local))
        *type = dwarf_tag(&local) == DW_TAG_template_type_parameter ? type_of(scope->catalog, &local)
                                                                    : type_from(scope->catalog, &local);
    else if (!(*type = built_in(scope, text->str)))
        *type = find_type(scope, strchr(text->str, '<') || strchr(text->str, ':') ? last_word : text->str,
                          spelling_normalize(text->str), is_tag);
    *type = type_without_reference(*type);
    return *type != NULL;
}

bool source_may_know(const struct name_scope *scope, const char *name)
{
    Dwarf_Die *function = scope_at(scope, scope->function);
    const char *symbol = die_string(function, DW_AT_linkage_name);
    struct type *owner = class_of_method(scope);
    return unit_named(unit_of(scope), name) || strcmp(name, "auto") == 0 || strchr(die_name(function), '<') ||
           (owner && (strchr(type_name(owner), '<') || !type_name(owner)[0])) ||
           (symbol && strstr(demangle_symbol(symbol), ">::"));
}
