#include "tool/symbols/name_syntax.h"

#include <string.h>

#include "settings/patterns.h"

/* In a template argument, the demangler writes a comparison as (a)<(b) and a shift as (a)<<(b). */
static bool is_opener(const char *name, size_t at)
{
    if (name[at] != '<')
        return name[at] == '(' || name[at] == '[' || name[at] == '{';
    size_t before = at - (at > 0 && name[at - 1] == '<');
    return before == 0 || name[before - 1] != ')' ||
           (name[at + 1] != '(' && name[at + 1] != '<' && name[at + 1] != '=');
}

size_t *name_token_ends(const char *name)
{
    static const char closers[] = ")]}>", openers[] = "([{<";
    struct text text = text_of(name);
    size_t *ends = g_new(size_t, text.length + 1);
    g_autofree size_t *open = g_new(size_t, text.length + 1);
    size_t depth = 0;
    for (size_t at = 0; at <= text.length; at++)
        ends[at] = at + 1;
    for (size_t at = 0; at < text.length; at++) {
        size_t operator_length = operator_name_length(text, at);
        const char *closer = strchr(closers, name[at]);
        if (operator_length) {
            ends[at] = at + operator_length;
            at += operator_length - 1;
        } else if (is_opener(name, at)) {
            open[depth++] = at;
        } else if (closer && depth > 0 && (name[at] != '>' || name[at - 1] != '-')) {
            /* A < that is still open when its enclosing bracket closes was a comparison. */
            while (name[at] != '>' && depth > 1 && name[open[depth - 1]] == '<')
                depth--;
            if (name[open[depth - 1]] == openers[closer - closers])
                ends[open[--depth]] = at + 1;
        }
    }
    return ends;
}

bool name_has_arguments_at(const char *name, size_t at)
{
    return at > 0 && !g_str_has_prefix(name + at, "(anonymous namespace)") && !g_str_has_prefix(name + at, "<impl ");
}

char *name_without_arguments(const char *name, const char *openers, const char *replacement)
{
    g_autofree size_t *ends = name_token_ends(name);
    GString *out = g_string_new("");
    for (size_t at = 0, next; name[at]; at = next) {
        next = ends[at];
        bool is_bracket = next > at + 1 && name[at] != 'o';
        bool is_removed = is_bracket && strchr(openers, name[at]) && name_has_arguments_at(name, at);
        if (is_bracket && !is_removed)
            next = at + 1;
        if (!is_removed || (replacement && next == at + 2))
            g_string_append_len(out, name + at, (gssize)(next - at));
        else if (replacement)
            g_string_append_printf(out, "%c%s%c", name[at], replacement, name[next - 1]);
        else if (g_str_has_suffix(out->str, "::")) /* Rust's function::<T> */
            g_string_truncate(out, out->len - 2);
    }
    return g_string_free(out, FALSE);
}

/* The index after the first `separator` at or after `at` that is outside brackets, or 0. */
static size_t find_after(const char *name, const size_t *ends, size_t at, const char *separator)
{
    for (; name[at]; at = ends[at])
        if (strncmp(name + at, separator, strlen(separator)) == 0)
            return at + strlen(separator);
    return 0;
}

char *name_last_part(const char *name)
{
    g_autofree char *bare = name_without_arguments(name, "<([", NULL);
    g_autofree size_t *ends = name_token_ends(bare);
    size_t start = 0;
    for (size_t next; (next = find_after(bare, ends, start, "::"));)
        start = next;
    return g_strndup(bare + start, strcspn(bare + start, " "));
}

char *name_rewrite(const char *text, struct rewrite_rule *rules, size_t count)
{
    char *result = g_strdup(text);
    for (struct rewrite_rule *rule = rules; rule < rules + count; rule++) {
        if (!rule->compiled)
            rule->compiled = g_regex_new(rule->from, G_REGEX_RAW, 0, NULL);
        /* One pass changes only the outermost of nested types. */
        for (char *next; g_regex_match(rule->compiled, result, 0, NULL) &&
                         (next = g_regex_replace(rule->compiled, result, -1, 0, rule->to, 0, NULL));
             result = next)
            g_free(result);
    }
    return result;
}

char *name_respell_types(const char *text)
{
    static struct rewrite_rule rules[] = {
        {"\\b(short|long long|long) unsigned int\\b", "unsigned \\1", NULL},
        {"\\b(short|long) int\\b", "\\1", NULL},
        {"\\b__int128 unsigned\\b", "unsigned __int128", NULL},
        {"\\b(std::)?size_t\\b", "unsigned long", NULL},
        {"\\{anonymous\\}", "(anonymous namespace)", NULL},
        {"(^|[<(,] ?)const (?!const)((?:(?:unsigned|signed|long) )*(?:[\\w:]|\\(anonymous "
         "namespace\\)|(<(?:[^<>]++|(?3))*+>))++)",
         "\\1\\2 const", NULL},
    };
    return name_rewrite(text, rules, G_N_ELEMENTS(rules));
}

bool rust_method_parse(const char *name, struct rust_method *method)
{
    const char *impl = strstr(name, "::<impl ");
    if (name[0] != '<' && !impl)
        return false;
    size_t open = name[0] == '<' ? 0 : (size_t)(impl - name) + strlen("::");
    g_autofree size_t *ends = name_token_ends(name);
    size_t start = open + strlen(open ? "<impl " : "<");
    if (ends[open] <= start)
        return false;
    g_autofree char *inside = g_strndup(name + start, ends[open] - 1 - start);
    g_autofree size_t *inside_ends = name_token_ends(inside);
    const char *word = open ? " for " : " as ";
    size_t second_start = find_after(inside, inside_ends, 0, word);
    char *first = g_strndup(inside, second_start ? second_start - strlen(word) : strlen(inside));
    char *second = second_start ? g_strdup(inside + second_start) : NULL;
    bool is_trait_first = open && second;
    *method = (struct rust_method){is_trait_first ? second : first, is_trait_first ? first : second, name + ends[open]};
    return true;
}

void rust_method_clear(struct rust_method *method)
{
    g_free(method->type);
    g_free(method->trait);
}
