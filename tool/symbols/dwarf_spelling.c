#include "tool/symbols/dwarf_spelling.h"

#include <stdlib.h>
#include <string.h>

#include "tool/symbols/demangle.h"
#include "tool/symbols/intern.h"
#include "tool/symbols/name_syntax.h"

/* Damaged DWARF can have cycles. */
enum { MAX_LINKS = 16, MAX_DEPTH = 128, MAX_STEPS = 1 << 14 };
enum { FIRST_GCC_NUMBERING_BY_SIGNATURE = 13 };

struct speller {
    struct dwarf_scopes *scopes;
    int depth, steps;
};

/* NOLINTBEGIN(misc-no-recursion): bounded by MAX_DEPTH and MAX_STEPS */
static void append_entry(struct speller *speller, Dwarf_Die *die, GString *out);

static bool step_to_origin(Dwarf_Die *die)
{
    return die_follow(die, DW_AT_abstract_origin, die) || die_follow(die, DW_AT_specification, die);
}

Dwarf_Die dwarf_declaration(Dwarf_Die *die)
{
    Dwarf_Die found = *die;
    for (int i = 0; i < MAX_LINKS && step_to_origin(&found); i++) {
    }
    return found;
}

static bool lists_parameters(Dwarf_Die *function)
{
    Dwarf_Die child;
    DIE_EACH_CHILD (child, function)
        if (dwarf_tag(&child) == DW_TAG_formal_parameter && !dwarf_hasattr(&child, DW_AT_artificial))
            return true;
    return false;
}

/* An instance lists only the parameters that survived, and a declaration whose class is in a type unit lists none. */
static Dwarf_Die find_parameters(Dwarf_Die *function)
{
    Dwarf_Die found = *function, origin = *function;
    for (int i = 0; i < MAX_LINKS && step_to_origin(&origin); i++)
        if (dwarf_hasattr(&found, DW_AT_abstract_origin) || lists_parameters(&origin))
            found = origin;
    return found;
}

const char *dwarf_mangled_name(Dwarf_Die *function)
{
    const char *name = die_string(function, DW_AT_linkage_name);
    if (!name)
        name = die_string(function, DW_AT_MIPS_linkage_name);
    return name && (g_str_has_prefix(name, "_Z") || g_str_has_prefix(name, "_R")) ? name : NULL;
}

/* The type of an entry. Skips typedefs, and with `is_unqualified` also const. False for void. */
static bool find_type(Dwarf_Die *die, bool is_unqualified, Dwarf_Die *type)
{
    *type = *die;
    for (int i = 0; i < MAX_LINKS && die_follow(type, DW_AT_type, type); i++) {
        int tag = dwarf_tag(type);
        bool is_qualifier = tag == DW_TAG_const_type || tag == DW_TAG_volatile_type;
        if (tag != DW_TAG_typedef && tag != DW_TAG_restrict_type && !(is_unqualified && is_qualifier))
            return true;
    }
    return false;
}

static void append_type_of(struct speller *speller, Dwarf_Die *die, bool is_unqualified, GString *out)
{
    Dwarf_Die type;
    if (find_type(die, is_unqualified, &type))
        append_entry(speller, &type, out);
    else
        g_string_append(out, "void");
}

/* Appends the types of the children with this tag, those in packs included. `start` is where the list began. */
static void append_list(struct speller *speller, Dwarf_Die *parent, int wanted, size_t start, GString *out)
{
    bool is_parameters = wanted == DW_TAG_formal_parameter;
    Dwarf_Die child;
    DIE_EACH_CHILD (child, parent) {
        int tag = dwarf_tag(&child);
        if (tag == (is_parameters ? DW_TAG_GNU_formal_parameter_pack : DW_TAG_GNU_template_parameter_pack)) {
            if (dwarf_tag(parent) != tag && speller->steps++ < MAX_STEPS)
                append_list(speller, &child, wanted, start, out);
        } else if (tag == wanted && !dwarf_hasattr(&child, DW_AT_artificial)) {
            append_type_of(speller, &child, is_parameters, g_string_append(out, out->len > start ? ", " : ""));
        } else if (tag == DW_TAG_unspecified_parameters && is_parameters) {
            g_string_append(out, out->len > start ? ", ..." : "...");
        }
    }
}

static void append_parameters(struct speller *speller, Dwarf_Die *function, GString *out)
{
    append_list(speller, function, DW_TAG_formal_parameter, g_string_append_c(out, '(')->len, out);
    g_string_append_c(out, ')');
}

static void append_qualifiers(Dwarf_Die *function, GString *out)
{
    Dwarf_Die child, pointer, object;
    DIE_EACH_CHILD (child, function) {
        if (dwarf_tag(&child) != DW_TAG_formal_parameter)
            continue;
        if (dwarf_hasattr(&child, DW_AT_artificial) && find_type(&child, true, &pointer) &&
            find_type(&pointer, false, &object) && dwarf_tag(&object) == DW_TAG_const_type)
            g_string_append(out, " const");
        break;
    }
    if (dwarf_hasattr(function, DW_AT_reference) || dwarf_hasattr(function, DW_AT_rvalue_reference))
        g_string_append(out, dwarf_hasattr(function, DW_AT_reference) ? " &" : " &&");
}

/* The stated name has the template arguments, but writes all lambdas with one signature alike. Those are spelled from
 * the entries. */
static void append_own_name(struct speller *speller, Dwarf_Die *die, const char *name, GString *out)
{
    g_autoptr(GString) arguments = g_string_new("");
    if (strstr(name, "<lambda("))
        append_list(speller, die, DW_TAG_template_type_parameter, 0, arguments);
    g_autofree char *text = arguments->len ? name_without_arguments(name, "<", NULL) : name_respell_types(name);
    g_string_append(out, text);
    if (arguments->len)
        g_string_append_printf(out, "<%s%s>", arguments->str, g_str_has_suffix(arguments->str, ">") ? " " : "");
}

/* Appends the parameters of a lambda's class. False if the entry is something else. */
static bool append_lambda_signature(struct speller *speller, Dwarf_Die *type, GString *out)
{
    Dwarf_Die child;
    if (dwarf_diename(type) || (dwarf_tag(type) != DW_TAG_structure_type && dwarf_tag(type) != DW_TAG_class_type))
        return false;
    DIE_EACH_CHILD (child, type) {
        const char *name = dwarf_tag(&child) == DW_TAG_subprogram ? dwarf_diename(&child) : NULL;
        if (!name || !g_str_has_prefix(name, "operator()"))
            continue;
        if (name[strlen("operator()")])
            g_string_append(out, "(auto:1)");
        else
            append_parameters(speller, &child, out);
        return true;
    }
    return false;
}

static bool is_declared_before(Dwarf_Die *first, Dwarf_Die *second)
{
    int lines[2] = {0}, columns[2] = {0};
    dwarf_decl_line(first, &lines[0]);
    dwarf_decl_line(second, &lines[1]);
    dwarf_decl_column(first, &columns[0]);
    dwarf_decl_column(second, &columns[1]);
    if (lines[0] != lines[1])
        return lines[0] < lines[1];
    return columns[0] != columns[1] ? columns[0] < columns[1] : (uintptr_t)first->addr < (uintptr_t)second->addr;
}

/* Older versions of gcc number all the lambdas of a function together. */
static bool numbers_by_signature(Dwarf_Die *die)
{
    Dwarf_Die unit;
    const char *producer = dwarf_diecu(die, &unit, NULL, NULL) ? die_string(&unit, DW_AT_producer) : NULL;
    const char *version =
        producer && g_str_has_prefix(producer, "GNU C") ? strchr(producer + strlen("GNU C"), ' ') : NULL;
    return !version || strtol(version, NULL, 10) >= FIRST_GCC_NUMBERING_BY_SIGNATURE;
}

static void append_unnamed_type(struct speller *speller, Dwarf_Die *type, GString *out)
{
    g_autoptr(GString) signature = g_string_new("");
    g_autoptr(GString) other = g_string_new("");
    g_autoptr(GArray) siblings = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    bool is_lambda = append_lambda_signature(speller, type, signature);
    bool is_by_signature = numbers_by_signature(type);
    int number = 1;
    dwarf_scopes_siblings(speller->scopes, type, siblings);
    for (guint i = 0; i < siblings->len; i++) {
        Dwarf_Die *sibling = &g_array_index(siblings, Dwarf_Die, i);
        int tag = dwarf_tag(sibling);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || dwarf_diename(sibling) ||
            !is_declared_before(sibling, type))
            continue;
        number += append_lambda_signature(speller, sibling, g_string_truncate(other, 0)) == is_lambda &&
                  (!is_by_signature || g_string_equal(signature, other));
    }
    g_string_append_printf(out, "{%s%s#%d}", is_lambda ? "lambda" : "unnamed type", signature->str, number);
}

/* A function that is external and yet has no linkage name is `main` or `extern "C"`. Members and templates cannot be.
 */
static bool has_c_linkage(struct dwarf_scopes *scopes, Dwarf_Die *function)
{
    Dwarf_Die parent;
    const char *name = dwarf_diename(function);
    return name && !strchr(name, '<') && dwarf_hasattr(function, DW_AT_external) &&
           (!dwarf_scopes_parent(scopes, function, &parent) || dwarf_tag(&parent) == DW_TAG_namespace);
}

static void append_scoped(struct speller *speller, Dwarf_Die *instance, GString *out)
{
    Dwarf_Die die = *instance, parent;
    die_follow(&die, DW_AT_signature, &die); /* into a type unit */
    bool is_function = dwarf_tag(&die) == DW_TAG_subprogram || dwarf_tag(&die) == DW_TAG_inlined_subroutine;
    const char *mangled = is_function ? dwarf_mangled_name(&die) : NULL;
    die = dwarf_declaration(&die);
    const char *name = dwarf_diename(&die);
    if (mangled || (is_function && has_c_linkage(speller->scopes, &die))) {
        g_string_append(out, mangled ? demangle_symbol(mangled) : name);
        return;
    }
    /* An unnamed class that a typedef names has that name, with its scopes, as a mangled type. */
    const char *by_typedef = name ? NULL : demangle_type(die_string(&die, DW_AT_linkage_name));
    if (by_typedef) {
        g_string_append(out, by_typedef);
        return;
    }
    if (dwarf_scopes_parent(speller->scopes, &die, &parent)) {
        append_entry(speller, &parent, out);
        g_string_append(out, "::");
    }
    if (name)
        append_own_name(speller, &die, name, out);
    else if (dwarf_tag(&die) == DW_TAG_namespace)
        g_string_append(out, "(anonymous namespace)");
    else
        append_unnamed_type(speller, &die, out);
    if (is_function) {
        die = find_parameters(instance);
        append_parameters(speller, &die, out);
        append_qualifiers(&die, out);
    }
}

static void append_pointer(struct speller *speller, Dwarf_Die *pointer, const char *sign, GString *out)
{
    Dwarf_Die target;
    int tag = find_type(pointer, false, &target) ? dwarf_tag(&target) : 0;
    if (tag != DW_TAG_subroutine_type && tag != DW_TAG_array_type) {
        append_type_of(speller, pointer, false, out);
        g_string_append(out, sign);
        return;
    }
    append_type_of(speller, &target, false, out);
    g_string_append_printf(out, " (%s)", sign);
    Dwarf_Die range;
    Dwarf_Attribute attribute;
    Dwarf_Word last;
    if (tag == DW_TAG_subroutine_type)
        append_parameters(speller, &target, out);
    else if (dwarf_child(&target, &range) == 0 &&
             dwarf_formudata(dwarf_attr(&range, DW_AT_upper_bound, &attribute), &last) == 0)
        g_string_append_printf(out, " [%llu]", (unsigned long long)last + 1);
}

static void append_entry(struct speller *speller, Dwarf_Die *die, GString *out)
{
    if (speller->depth >= MAX_DEPTH || speller->steps++ >= MAX_STEPS) {
        g_string_append(out, "...");
        return;
    }
    speller->depth++;
    int tag = dwarf_tag(die);
    if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type) {
        append_pointer(speller, die, tag == DW_TAG_pointer_type ? "*" : tag == DW_TAG_reference_type ? "&" : "&&", out);
    } else if (tag == DW_TAG_ptr_to_member_type) {
        append_pointer(speller, die, "::*", out);
    } else if (tag == DW_TAG_const_type || tag == DW_TAG_volatile_type) {
        append_type_of(speller, die, false, out);
        g_string_append(out, tag == DW_TAG_const_type ? " const" : " volatile");
    } else if (tag == DW_TAG_subroutine_type || tag == DW_TAG_array_type) {
        append_type_of(speller, die, false, out);
        g_string_append(out, tag == DW_TAG_array_type ? " []" : " ");
        if (tag == DW_TAG_subroutine_type)
            append_parameters(speller, die, out);
    } else {
        append_scoped(speller, die, out);
    }
    speller->depth--;
}
/* NOLINTEND(misc-no-recursion) */

const char *dwarf_spell_function(struct dwarf_scopes *scopes, Dwarf_Die *function)
{
    Dwarf_Die declaration = dwarf_declaration(function);
    if (has_c_linkage(scopes, &declaration) || !dwarf_scopes_has_types(scopes, &declaration))
        return NULL;
    g_autoptr(GString) name = g_string_new("");
    append_entry(&(struct speller){.scopes = scopes}, function, name);
    return intern(name->str);
}
