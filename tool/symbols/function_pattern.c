/* A name is read as an automaton: its states are the positions in the name, and each part that a user may leave out is
 * an edge that skips it. All edges lead forwards, so a letter of the pattern costs one pass over the name. */
#include "tool/symbols/function_pattern.h"

#include <string.h>

#include "settings/patterns.h"
#include "tool/symbols/demangle.h"
#include "tool/symbols/name_syntax.h"

struct position {
    size_t skip_to; /* or 0 */
    bool is_start, is_end, is_reached;
};

/* One pattern, without the decorations that no shown name has. */
struct spelling {
    char *whole;
    char *without_parameters, *without_arguments; /* for names that have none, as in C and Rust */
};

struct pattern_list {
    GArray *spellings;
    GHashTable *results; /* by the interned name */
};

static size_t prefix_length(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (g_str_has_prefix(text, *prefixes))
            return strlen(*prefixes);
    return 0;
}

/* The length of the part at `at` that may be left out wherever it is, or 0. */
static size_t optional_length(const char *name, const size_t *ends, size_t at)
{
    static const char *const unwritten[] = {"(anonymous namespace)::", "__cxx11::", "__1::", "_V2::", " ", NULL};
    const char *text = name + at;
    if (prefix_length(text, unwritten))
        return prefix_length(text, unwritten);
    if (g_str_has_prefix(text, "::<"))
        return ends[at + 2] - at;
    if (at > 2 && name[at - 1] == ':' && g_str_has_prefix(text, "basic_")) /* std::string, std::ostream */
        return strlen("basic_");
    bool is_of_lambda =
        *text == '(' && at >= strlen("{lambda") && g_str_has_prefix(text - strlen("{lambda"), "{lambda");
    bool is_optional = (*text == '<' && at > 0) || is_of_lambda || g_str_has_prefix(text, "[abi:");
    return is_optional && ends[at] > at + 1 ? ends[at] - at : 0;
}

/* Inside brackets, a type may lose its scopes, and a template its last arguments, which are mostly defaults. */
static void mark_arguments(const char *name, const size_t *ends, size_t open, struct position *positions)
{
    size_t close = ends[open] - 1;
    for (size_t at = open + 1; at < close; at = ends[at]) {
        size_t word_end = at;
        while (!is_identifier_letter(name[at - 1]) && is_identifier_letter(name[word_end]))
            word_end++;
        if (word_end > at && name[word_end] == ':' && name[word_end + 1] == ':')
            positions[at].skip_to = word_end + 2;
        else if (name[at] == ',' && name[open] == '<')
            positions[at].skip_to = close;
    }
}

static struct position *read_name(const char *name, size_t length, bool has_dotted_scopes)
{
    static const char *const qualifiers[] = {"const", "volatile", "&", NULL};
    g_autofree size_t *ends = name_token_ends(name);
    struct position *positions = g_new0(struct position, length + 1);
    for (size_t at = 0; at < length; at++) {
        size_t optional = g_ascii_isalnum(name[at]) && name[at] != 'b' ? 0 : optional_length(name, ends, at);
        if (optional)
            positions[at].skip_to = at + optional;
        if (ends[at] > at + 1 && name[at] != 'o')
            mark_arguments(name, ends, at, positions);
    }
    bool is_after_parameters = false;
    bool is_in_conversion = false; /* the scopes in `operator std::string` are not the function's */
    for (size_t at = 0; at < length; at = ends[at]) {
        if (name[at] == '(' && !positions[at].skip_to) {
            /* Ending here also takes in the function's lambdas and local classes. */
            positions[at] = (struct position){ends[at], .is_end = at > 0};
            is_after_parameters = true;
            is_in_conversion = false;
        } else if (name[at] == ':' && name[at + 1] == ':' && !is_in_conversion) {
            positions[at + 2].is_start = true;
            is_after_parameters = false;
            is_in_conversion = g_str_has_prefix(name + at + 2, "operator ");
        } else if ((name[at] == '.' && g_str_has_prefix(name + at, "._omp_fn")) ||
                   (name[at] == '#' && has_dotted_scopes)) {
            positions[at].is_end = true; /* an OpenMP region of the function, or an overload in Ada */
        } else if (name[at] == '.' && has_dotted_scopes) {
            positions[at + 1].is_start = true;
        } else if (is_after_parameters && prefix_length(name + at, qualifiers)) {
            positions[at].skip_to = at + prefix_length(name + at, qualifiers);
        }
    }
    positions[0].is_start = positions[length].is_end = true;
    return positions;
}

/* Follows the skipping edges. False if no position is reached. */
static bool spread(struct position *positions, size_t length)
{
    bool is_any = false;
    for (size_t at = 0; at <= length; at++) {
        is_any |= positions[at].is_reached;
        if (positions[at].is_reached && positions[at].skip_to)
            positions[positions[at].skip_to].is_reached = true;
    }
    return is_any;
}

static void consume(char letter, bool is_escaped, const char *name, size_t length, struct position *positions)
{
    bool is_any = letter == '?' && !is_escaped;
    if (letter == '*' && !is_escaped) {
        for (size_t at = 1; at <= length; at++)
            positions[at].is_reached |= positions[at - 1].is_reached;
        return;
    }
    positions[length].is_reached = false;
    for (size_t at = length; at-- > 0;) {
        bool is_match = is_any ? (name[at] & 0xc0) != 0x80 : name[at] == letter;
        if (positions[at].is_reached && is_match) {
            size_t next = at + 1;
            while (is_any && (name[next] & 0xc0) == 0x80)
                next++;
            positions[next].is_reached = true;
        }
        positions[at].is_reached = false;
    }
}

/* Ada and Fortran names are in lower case, and their languages ignore case. */
static bool accepts(const char *pattern, const char *name, struct position *positions, bool ignores_case)
{
    size_t length = strlen(name);
    bool is_global = g_str_has_prefix(pattern, "::");
    for (size_t at = 0; at <= length; at++)
        positions[at].is_reached = is_global ? at == 0 : positions[at].is_start;
    for (const char *at = pattern + (is_global ? 2 : 0); spread(positions, length) && *at; at++) {
        bool is_between_words = at > pattern && is_identifier_letter(at[-1]) && is_identifier_letter(at[1]);
        bool is_escaped = pattern_has_escape_at(text_of(at), 0);
        at += is_escaped;
        if (*at != ' ' || is_between_words)
            consume((char)(ignores_case ? g_ascii_tolower(*at) : *at), is_escaped, name, length, positions);
    }
    for (size_t at = 0; at <= length; at++)
        if (positions[at].is_reached && positions[at].is_end)
            return true;
    return false;
}

static bool any_accepts(const struct pattern_list *list, const char *name, bool is_ada_or_fortran)
{
    g_autofree struct position *positions = read_name(name, strlen(name), is_ada_or_fortran);
    for (guint i = 0; i < list->spellings->len; i++) {
        const struct spelling *spelling = &g_array_index(list->spellings, struct spelling, i);
        const char *pattern = strchr(name, '(')   ? spelling->whole
                              : strchr(name, '<') ? spelling->without_parameters
                                                  : spelling->without_arguments;
        if (accepts(pattern, name, positions, is_ada_or_fortran))
            return true;
    }
    return false;
}

/* `<Type as Trait>::method` is also `Type::method` and `Trait::method`. */
static bool any_accepts_rust_method(const struct pattern_list *list, const char *name)
{
    struct rust_method method;
    if (!rust_method_parse(name, &method))
        return false;
    g_autofree char *by_type = g_strconcat(method.type, method.rest, NULL);
    g_autofree char *by_trait = method.trait ? g_strconcat(method.trait, method.rest, NULL) : NULL;
    rust_method_clear(&method);
    return any_accepts(list, by_type + (by_type[0] == '&'), false) || (by_trait && any_accepts(list, by_trait, false));
}

/* What precedes the last space before the parameters is the return type. Without parameters the text may as well be
 * the name of a span, so it is left alone. */
static const char *after_return_type(const char *pattern)
{
    g_autofree size_t *ends = name_token_ends(pattern);
    const char *start = pattern;
    bool is_in_operator = false;
    for (size_t at = 0; pattern[at]; at = ends[at]) {
        const char *text = pattern + at;
        if (*text == '(' && !g_str_has_prefix(text, "(anonymous namespace)"))
            return start;
        is_in_operator |= g_str_has_prefix(text, "operator") && !is_identifier_letter(text[strlen("operator")]);
        const char *next = text + strspn(text, " *&");
        if (*text == ' ' && !is_in_operator && (*next != '(' || g_str_has_prefix(next, "(anonymous namespace)")))
            start = next;
    }
    return pattern;
}

static struct spelling spelling_of(const char *typed)
{
    static GRegex *decorations;
    if (!decorations)
        decorations = g_regex_new("\\[abi:\\w+\\]| \\[clone [^]]*\\]|\\[[0-9a-f]{8,16}\\]|::h[0-9a-f]{16}$",
                                  G_REGEX_RAW, 0, NULL);
    const char *readable = strpbrk(typed, "*?@") ? typed : demangle_symbol(typed);
    g_autofree char *plain = g_regex_replace_literal(decorations, readable, -1, 0, "", 0, NULL);
    char *whole = name_respell_types(after_return_type(plain ? plain : readable));
    /* In `*(int)`, the parameters are all that selects. */
    g_autofree char *bare = name_without_arguments(whole, "<(", NULL);
    if (strpbrk(bare, "*?"))
        return (struct spelling){whole, whole, whole};
    return (struct spelling){whole, name_without_arguments(whole, "(", NULL), g_steal_pointer(&bare)};
}

/* A command has only a few lists, so they are kept until it exits. */
static struct pattern_list *parse_once(const char *patterns)
{
    static GHashTable *lists;
    if (!lists)
        lists = g_hash_table_new(g_str_hash, g_str_equal);
    struct pattern_list *list = g_hash_table_lookup(lists, patterns);
    if (list)
        return list;
    list = g_new(struct pattern_list, 1);
    *list = (struct pattern_list){g_array_new(FALSE, FALSE, sizeof(struct spelling)), g_hash_table_new(NULL, NULL)};
    for (struct text rest = text_of(patterns); rest.length;) {
        struct text pattern = patterns_take(&rest);
        g_autofree char *typed = g_strndup(pattern.data, pattern.length);
        if (pattern.length > 0)
            g_array_append_vals(list->spellings, (struct spelling[]){spelling_of(typed)}, 1);
    }
    g_hash_table_insert(lists, g_strdup(patterns), list);
    return list;
}

static bool matches_as_written(const char *patterns, const char *name)
{
    return pattern_matches(patterns, name) || patterns_match(patterns, text_of(name));
}

static bool matches_name(const struct pattern_list *list, const char *name, bool is_ada_or_fortran)
{
    /* Functions that the compiler merged are named `a or b`. */
    g_auto(GStrv) merged = g_strsplit(name, " or ", -1);
    for (char **each = merged; *each; each++)
        if (any_accepts(list, *each, is_ada_or_fortran) || any_accepts_rust_method(list, *each))
            return true;
    return false;
}

bool function_matches(const char *patterns, const struct source_frame *frame)
{
    if (!patterns[0])
        return false;
    if (frame->alias && matches_as_written(patterns, frame->alias))
        return true;
    struct pattern_list *list = parse_once(patterns);
    /* Among names with an alias, only those of C++ have parameters. */
    if (frame->alias && !strchr(frame->function, '('))
        return matches_as_written(patterns, frame->function) || matches_name(list, frame->function, true);
    void *result;
    if (!g_hash_table_lookup_extended(list->results, frame->function, NULL, &result)) {
        bool is_match = matches_as_written(patterns, frame->function) || matches_name(list, frame->function, false);
        g_hash_table_insert(list->results, (void *)frame->function, result = is_match ? list : NULL);
    }
    return result != NULL;
}
