#include "tool/symbols/short_names.h"

#include <string.h>

#include "tool/symbols/name_syntax.h"

/* MAX_DEPTH bounds the recursion. Comparing with more than MAX_RIVALS names would keep nearly all of a name anyway. */
enum { ALL = 32, MAX_DEPTH = ALL, MAX_RIVALS = 64, DISTINCT_OVERRUN = 2, MAX_LISTED_NAME = 50 };

/* How much of a name is shown. */
struct style {
    int template_depth, parameter_depth; /* lists that lie deeper in brackets become "..." */
    int scopes;                          /* of the name itself; those of its arguments always go */
    bool is_bare;                        /* a list that shows nothing loses its brackets too, and `const` goes */
};

static const struct style styles[] = {
    {ALL, ALL, ALL, false}, {2, 2, ALL, false}, {1, 1, ALL, false}, {1, 1, 1, false},
    {0, 1, 1, false},       {0, 0, 1, false},   {0, 0, 1, true},    {0, 0, 0, true},
};

struct short_names {
    GHashTable *added, *tidied;               /* sets of names */
    GHashTable *rivals[G_N_ELEMENTS(styles)]; /* by a form: the tidied names that have it */
};

struct writer {
    const char *name;
    const size_t *ends;
    const bool *differs;     /* by byte: where the name first differs from some rival; or NULL */
    bool needs_inner_scopes; /* only the scopes of its arguments tell it from some rival */
    struct style style;
    GString *out;
};

/* Removes what the source does not spell out: inline namespaces, ABI tags and the library's default arguments. */
static char *tidy(const char *name)
{
    static struct rewrite_rule rules[] = {
        {"(?<=std::)__(cxx11|1|ndk1)::|\\[abi:\\w+\\]|\\(anonymous namespace\\)::", "", NULL},
        {", ?std::(?:allocator|char_traits|less|hash|equal_to|default_delete)(<(?:[^<>]++|(?1))*+>) ?(?=[,>])", "",
         NULL},
        {"\\bbasic_(string|string_view|[io]?stream|[io]?stringstream)<char>", "\\1", NULL},
        {"(?<=[\\w>*&)]) (?=>)", "", NULL},
    };
    return name_rewrite(name, rules, G_N_ELEMENTS(rules));
}

static bool has_difference(const struct writer *writer, size_t from, size_t to)
{
    return writer->differs && memchr(writer->differs + from, true, to - from);
}

static bool is_at(const struct writer *writer, size_t at, const char *text)
{
    return strncmp(writer->name + at, text, strlen(text)) == 0;
}

/* Where the scopes that are shown begin. A lambda and its call operator name nothing, so they do not count. */
static size_t first_shown_scope(const struct writer *writer, size_t from, size_t to, int depth)
{
    guint parts = depth ? 1 : (guint)writer->style.scopes + 1;
    bool keeps_differences = !depth || writer->needs_inner_scopes;
    g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(size_t));
    g_array_append_val(starts, from);
    for (size_t at = from; at < to && !is_at(writer, at, "operator "); at = writer->ends[at]) {
        size_t next = at + strlen("::");
        if (next < to && is_at(writer, at, "::") && !strchr("{<*$", writer->name[next]) &&
            !is_at(writer, next, "operator()"))
            g_array_append_val(starts, next);
    }
    const size_t *start = (const void *)starts->data;
    guint first = 0;
    while (starts->len - first > parts &&
           !(keeps_differences && has_difference(writer, start[first], start[first + 1])))
        first++;
    return start[first];
}

static void write_list(struct writer *writer, size_t open, int depth);

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DEPTH */
static void write_name(struct writer *writer, size_t from, size_t to, int depth)
{
    static const char *const prefixes[] = {"~", "&", "*", "const ", "mut ", "dyn ", "impl "};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (from + strlen(prefixes[i]) < to && is_at(writer, from, prefixes[i])) {
            g_string_append(writer->out, prefixes[i]);
            from += strlen(prefixes[i]);
        }
    }
    for (size_t at = first_shown_scope(writer, from, to, depth); at < to;) {
        size_t next = writer->ends[at];
        if (next > at + 1 && strchr("<([{", writer->name[at]))
            write_list(writer, at, depth);
        else if (writer->style.is_bare && !depth && is_at(writer, at, " const") && writer->name[at - (at > 0)] == ')' &&
                 !has_difference(writer, at, at + 1))
            next = at + strlen(" const");
        else
            g_string_append_len(writer->out, writer->name + at, (gssize)(next - at));
        at = next;
    }
}

static const char *separator_at(const struct writer *writer, size_t at)
{
    static const char *const separators[] = {", ", ",", " as ", " for "};
    for (size_t i = 0; i < G_N_ELEMENTS(separators); i++)
        if (is_at(writer, at, separators[i]))
            return separators[i];
    return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DEPTH */
static void write_list(struct writer *writer, size_t open, int depth)
{
    const char *name = writer->name;
    size_t close = writer->ends[open] - 1;
    bool are_arguments = strchr("<(", name[open]) && name_has_arguments_at(name, open);
    int shown_depth = name[open] == '<' ? writer->style.template_depth : writer->style.parameter_depth;
    bool is_shown = !are_arguments || depth < shown_depth;
    if (!is_shown && !depth && writer->style.is_bare && !has_difference(writer, open, close + 1)) {
        if (g_str_has_suffix(writer->out->str, "::")) /* Rust's function::<T> */
            g_string_truncate(writer->out, writer->out->len - strlen("::"));
        return;
    }
    g_string_append_c(writer->out, name[open]);
    const char *separator = "";
    bool was_left_out = false;
    for (size_t from = open + 1, to; from < close; from = to + strlen(separator)) {
        for (to = from; to < close && !separator_at(writer, to);)
            to = writer->ends[to];
        bool is_left_out = depth >= MAX_DEPTH || !(is_shown || has_difference(writer, from, to + 1));
        if (!is_left_out || !was_left_out)
            g_string_append_printf(writer->out, "%s%s", separator, is_left_out ? "..." : "");
        if (!is_left_out)
            write_name(writer, from, to, depth + 1);
        was_left_out = is_left_out;
        separator = to < close ? separator_at(writer, to) : "";
    }
    g_string_append_c(writer->out, name[close]);
}

static char *write_form(struct writer writer, struct style style)
{
    writer.style = style;
    writer.out = g_string_new("");
    write_name(&writer, 0, strlen(writer.name), 0);
    return g_string_free(writer.out, FALSE);
}

static bool has_structure(const char *name)
{
    return strpbrk(name, "<(:[");
}

struct short_names *short_names_new(void)
{
    struct short_names *set = g_new(struct short_names, 1);
    set->added = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    set->tidied = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(styles); i++)
        set->rivals[i] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    return set;
}

void short_names_free(struct short_names *set)
{
    g_hash_table_unref(set->added);
    g_hash_table_unref(set->tidied);
    for (size_t i = 0; i < G_N_ELEMENTS(styles); i++)
        g_hash_table_unref(set->rivals[i]);
    g_free(set);
}

void short_names_add(struct short_names *set, const char *name)
{
    if (!has_structure(name) || !g_hash_table_add(set->added, g_strdup(name)))
        return;
    char *tidied = tidy(name);
    if (g_hash_table_contains(set->tidied, tidied)) {
        g_free(tidied);
        return;
    }
    g_hash_table_add(set->tidied, tidied);
    g_autofree size_t *ends = name_token_ends(tidied);
    for (size_t i = 0; i < G_N_ELEMENTS(styles); i++) {
        g_autofree char *form = write_form((struct writer){tidied, .ends = ends}, styles[i]);
        GPtrArray *rivals = g_hash_table_lookup(set->rivals[i], form);
        if (!rivals)
            g_hash_table_insert(set->rivals[i], g_steal_pointer(&form), rivals = g_ptr_array_new());
        g_ptr_array_add(rivals, tidied);
    }
}

static bool *find_differences(const char *name, const GPtrArray *rivals)
{
    bool *differs = g_new0(bool, strlen(name) + 1);
    for (guint i = 0; i < MIN(rivals->len, MAX_RIVALS); i++) {
        size_t at = 0;
        for (const char *rival = rivals->pdata[i]; name[at] && name[at] == rival[at];)
            at++;
        differs[at] = true;
    }
    return differs;
}

static void add_if_shorter(GPtrArray *forms, const char *name, const char *form)
{
    if (form[0] && strlen(form) < strlen(forms->len ? forms->pdata[forms->len - 1] : name))
        g_ptr_array_add(forms, g_strdup(form));
}

GPtrArray *short_names_forms(const struct short_names *set, const char *name, guint *distinct_count)
{
    GPtrArray *forms = g_ptr_array_new_with_free_func(g_free);
    *distinct_count = 0;
    if (!has_structure(name))
        return forms;
    g_autofree char *tidied = tidy(name);
    g_autofree size_t *ends = name_token_ends(tidied);
    g_autoptr(GPtrArray) plain = g_ptr_array_new_with_free_func(g_free);
    bool needs_inner_scopes = false;
    add_if_shorter(forms, name, tidied);
    for (size_t i = 0; i < G_N_ELEMENTS(styles); i++) {
        g_ptr_array_add(plain, write_form((struct writer){tidied, .ends = ends}, styles[i]));
        const GPtrArray *rivals = set ? g_hash_table_lookup(set->rivals[i], plain->pdata[i]) : NULL;
        g_autofree bool *differs = rivals && rivals->len > 1 ? find_differences(tidied, rivals) : NULL;
        needs_inner_scopes |= i == 0 && differs;
        g_autofree char *distinct =
            differs ? write_form((struct writer){tidied, ends, differs, .needs_inner_scopes = needs_inner_scopes},
                                 styles[i])
                    : NULL;
        add_if_shorter(forms, name, distinct ? distinct : plain->pdata[i]);
    }
    *distinct_count = forms->len;
    for (guint i = 0; i < plain->len; i++)
        add_if_shorter(forms, name, plain->pdata[i]);
    return forms;
}

/* Without a length, GLib would step over the end of a name whose last character is cut short. */
static long character_count(const char *text)
{
    return g_utf8_strlen(text, (gssize)strlen(text));
}

char *short_names_fit(const struct short_names *set, const char *name, long limit)
{
    if (character_count(name) <= limit)
        return g_strdup(name);
    guint distinct_count;
    g_autoptr(GPtrArray) forms = short_names_forms(set, name, &distinct_count);
    const char *form = name;
    for (guint i = 0;; form = forms->pdata[i++]) {
        bool is_last_distinct = i == distinct_count && i < forms->len;
        if (character_count(form) <= (is_last_distinct ? DISTINCT_OVERRUN * limit : limit))
            return g_strdup(form);
        if (i == forms->len)
            break;
    }
    g_autofree char *cut = g_utf8_substring(form, 0, limit - (long)strlen("..."));
    return g_strconcat(cut, "...", NULL);
}

void short_names_append_list(GString *text, const GPtrArray *names, guint count)
{
    struct short_names *set = short_names_new();
    count = MIN(count, names->len);
    for (guint i = 0; i < count; i++)
        short_names_add(set, names->pdata[i]);
    for (guint i = 0; i < count; i++) {
        g_autofree char *name = short_names_fit(set, names->pdata[i], MAX_LISTED_NAME);
        g_string_append_printf(text, "%s%s", i ? ", " : "", name);
    }
    short_names_free(set);
}
