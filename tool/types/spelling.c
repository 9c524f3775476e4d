#include "tool/types/spelling.h"

#include <stdbool.h>
#include <string.h>

#include "tool/symbols/intern.h"

enum { MAX_TEMPLATE_DEPTH = 32 };

/* The comma or bracket that ends the argument at `text`, or the end of the string. */
static const char *end_of_argument(const char *text)
{
    for (int depth = 0; *text && (depth > 0 || (*text != ',' && *text != '>')); text++)
        depth += (*text == '<' || *text == '(') - (*text == '>' || *text == ')');
    return text;
}

/* `*text` is at a '<', and is left after the matching '>'. */
static GPtrArray *take_arguments(const char **text)
{
    GPtrArray *arguments = g_ptr_array_new_with_free_func(g_free);
    do {
        const char *start = *text + 1;
        *text = end_of_argument(start);
        g_ptr_array_add(arguments, g_strstrip(g_strndup(start, (size_t)(*text - start))));
    } while (**text == ',');
    *text += **text == '>';
    return arguments;
}

char **spelling_arguments(const char *name)
{
    const char *open = strchr(name, '<');
    GPtrArray *arguments = open ? take_arguments(&open) : g_ptr_array_new();
    if (open && *open)
        g_ptr_array_set_size(arguments, 0);
    g_ptr_array_add(arguments, NULL);
    return (char **)g_ptr_array_free(arguments, FALSE);
}

static bool is_default_argument(const char *argument)
{
    static const char *const defaults[] = {"std::allocator<", "std::char_traits<",    "std::less<",
                                           "std::hash<",      "std::default_delete<", "std::equal_to<"};
    for (size_t i = 0; i < G_N_ELEMENTS(defaults); i++)
        if (g_str_has_prefix(argument, defaults[i]))
            return true;
    return false;
}

static void replace_words(GString *text, const char *old, const char *new)
{
    size_t length = strlen(old);
    for (const char *at = text->str; (at = strstr(at, old));) {
        gssize start = at - text->str;
        bool is_inside = (start > 0 && (g_ascii_isalnum(at[-1]) || at[-1] == '_') && g_ascii_isalpha(old[0])) ||
                         ((g_ascii_isalnum(at[length]) || at[length] == '_') && g_ascii_isalpha(old[length - 1]));
        if (!is_inside)
            g_string_insert(g_string_erase(text, start, (gssize)length), start, new);
        at = text->str + start + (is_inside ? 1 : strlen(new));
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_TEMPLATE_DEPTH */
static char *normalize_arguments(const char *text, int depth)
{
    GString *out = g_string_new("");
    while (*text) {
        if (*text != '<' || depth == MAX_TEMPLATE_DEPTH) {
            g_string_append_c(out, *text++);
            continue;
        }
        g_autoptr(GPtrArray) arguments = take_arguments(&text);
        while (arguments->len > 1 && is_default_argument(arguments->pdata[arguments->len - 1]))
            g_ptr_array_set_size(arguments, (gint)arguments->len - 1);
        for (guint i = 0; i < arguments->len; i++) {
            g_autofree char *argument = normalize_arguments(arguments->pdata[i], depth + 1);
            /* Drops integer suffixes such as UL, which only clang writes. */
            size_t digits = strspn(argument, "-0123456789");
            if (digits && argument[digits + strspn(argument + digits, "ULul")] == '\0')
                argument[digits] = '\0';
            g_string_append(g_string_append(out, i ? ", " : "<"), argument);
        }
        g_string_append_c(out, '>');
    }
    /* "T const" and "T const*" become "const T" and "const T*". */
    size_t end = out->len;
    while (end > 0 && strchr("*& ", out->str[end - 1]))
        end--;
    size_t length = strlen(" const");
    if (end > length && memcmp(out->str + end - length, " const", length) == 0 && out->str[end - length - 1] != '*')
        g_string_prepend(g_string_erase(out, (gssize)(end - length), (gssize)length), "const ");
    return g_string_free(out, FALSE);
}

const char *spelling_normalize(const char *name)
{
    static const char *const before[][2] = {
        {"__cxx11::", ""},
        {"std::__1::", "std::"},
        {"(anonymous namespace)::", ""},
        {"long long unsigned int", "unsigned long long"},
        {"long unsigned int", "unsigned long"},
        {"short unsigned int", "unsigned short"},
        {"long int", "long"},
        {"short int", "short"},
        {" *", "*"},
        {" &", "&"},
        {" [", "["},
        {"*const", "* const"},
    };
    static const char *const after[][2] = {
        {"std::basic_string<char>", "std::string"},
        {"std::basic_string<wchar_t>", "std::wstring"},
        {"std::basic_string_view<char>", "std::string_view"},
    };
    g_autoptr(GString) text = g_string_new(name);
    for (size_t i = 0; i < G_N_ELEMENTS(before); i++)
        replace_words(text, before[i][0], before[i][1]);
    g_autofree char *normalized = normalize_arguments(text->str, 0);
    g_string_assign(text, normalized);
    for (size_t i = 0; i < G_N_ELEMENTS(after); i++)
        replace_words(text, after[i][0], after[i][1]);
    return intern(text->str);
}
