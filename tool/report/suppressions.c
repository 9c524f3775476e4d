#include "tool/report/suppressions.h"

#include <fnmatch.h>
#include <string.h>

#include "tool/capture/formatting.h"

/* Returns new text without a byte-order mark, or NULL if it is not text. Windows PowerShell writes UTF-16. */
static char *decode(const char *bytes, size_t size)
{
    if (g_str_has_prefix(bytes, "\xff\xfe") || g_str_has_prefix(bytes, "\xfe\xff"))
        return g_convert(bytes, (gssize)size, "UTF-8", "UTF-16", NULL, NULL, NULL);
    return strlen(bytes) == size ? g_strdup(bytes) : NULL;
}

/* Returns what is wrong with the line, or NULL. */
static const char *read_line(char *line, GPtrArray *patterns)
{
    /* Files that were joined with cat have a byte-order mark in the middle. */
    line = g_strstrip(line + (g_str_has_prefix(line, "\xef\xbb\xbf") ? 3 : 0));
    if (!line[0] || line[0] == '#')
        return NULL;
    if (g_ascii_strncasecmp(line, "leak", strlen("leak")) != 0 || *g_strchug(line + strlen("leak")) != ':')
        return line[0] == '{' ? "this looks like valgrind's format; use leak:PATTERN lines"
                              : "expected leak:PATTERN, or a # comment";
    char *pattern = line + strlen("leak:");
    for (char *at = pattern; (at = strchr(at, '#')); at++)
        if (g_ascii_isspace(at[-1]))
            *at = '\0';
    if (!*g_strstrip(pattern))
        return "leak: needs a pattern";
    g_ptr_array_add(patterns, (void *)intern_printable(text_of(pattern)));
    return NULL;
}

char *suppressions_read(const char *path, GPtrArray *patterns)
{
    g_autofree char *bytes = NULL;
    g_autoptr(GError) error = NULL;
    gsize size;
    if (!g_file_get_contents(path, &bytes, &size, &error))
        return g_strdup(strrchr(error->message, ':') ? strrchr(error->message, ':') + 2 : error->message);
    g_autofree char *text = decode(bytes, size);
    if (!text)
        return g_strdup("it is not a text file; save it as UTF-8");
    g_autoptr(GString) unix_text = g_string_new(text);
    g_string_replace(unix_text, "\r\n", "\n", 0);
    g_string_replace(unix_text, "\xc2\xa0", " ", 0); /* a no-break space, as pasted from a web page */
    g_auto(GStrv) lines = g_strsplit_set(unix_text->str, "\r\n", -1);
    for (unsigned i = 0; lines[i]; i++) {
        const char *problem = read_line(lines[i], patterns);
        if (problem)
            return g_strdup_printf("line %u: %s", i + 1, problem);
    }
    return NULL;
}

bool suppression_matches(const char *pattern, const char *text)
{
    g_autoptr(GString) glob = g_string_new(*pattern == '^' ? "" : "*");
    for (pattern += *pattern == '^'; *pattern && *pattern != '$'; pattern++)
        g_string_append_printf(glob, "%s%c", strchr("?[\\", *pattern) ? "\\" : "", *pattern);
    g_string_append(glob, *pattern == '$' ? "" : "*");
    return text[0] && fnmatch(glob->str, text, 0) == 0;
}
