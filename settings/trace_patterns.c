#include "settings/trace_patterns.h"

#include <string.h>

struct trace_pattern trace_patterns_take(struct text *list)
{
    struct text whole = patterns_take(list);
    for (size_t at = whole.length; at-- > 0;)
        if (whole.data[at] == '@')
            return (struct trace_pattern){whole, {whole.data, at}, {whole.data + at + 1, whole.length - at - 1}};
    return (struct trace_pattern){whole, whole, {"", 0}};
}

bool trace_pattern_applies(const struct trace_pattern *pattern, const char *path, const char *program)
{
    char wanted[FILE_NAME_SIZE];
    if (pattern->module.length == 0 || pattern->module.length >= sizeof wanted)
        return program && pattern->module.length == 0;
    *(char *)mempcpy(wanted, pattern->module.data, pattern->module.length) = '\0';
    const char *slash = strrchr(path, '/');
    const char *name = slash && !strchr(wanted, '/') ? slash + 1 : path;
    const char *suffix = strstr(name, ".so");
    for (size_t length = suffix ? (size_t)(suffix - name) : strlen(name); length <= strlen(name); length++)
        if ((name[length] == '.' || !name[length]) && patterns_match(wanted, (struct text){name, length}))
            return true;
    return program && pattern_matches(wanted, program);
}

bool trace_patterns_apply(const char *list, const char *path, const char *program)
{
    for (struct text rest = text_of(list); rest.length;) {
        struct trace_pattern pattern = trace_patterns_take(&rest);
        if (trace_pattern_applies(&pattern, path, program))
            return true;
    }
    return false;
}

bool parse_trace(const char *text, char (*list)[PATTERNS_SIZE], struct error *error)
{
    if (!patterns_parse(text_of(text), *list, error))
        return false;
    for (struct text rest = text_of(*list); rest.length;) {
        struct trace_pattern pattern = trace_patterns_take(&rest);
        if (pattern.function.length < pattern.whole.length && (!pattern.function.length || !pattern.module.length))
            return error_set(error, "use FUNCTION or FUNCTION@MODULE, such as *@libsqlite3*");
    }
    return true;
}
