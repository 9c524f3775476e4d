#include "settings/output_name.h"

#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "format/file_names.h"
#include "os/process.h"

/* `*cursor` points just after a percent sign, and is moved past the field. Returns the field's text, or NULL on error.
 */
static const char *expand_field(const char **cursor, const char *program, uint32_t pid, struct utsname *scratch,
                                struct error *error)
{
    const char *field = (*cursor)++;
    switch (*field) {
    case '%':
        return "%";
    case 'n':
        return program;
    case 'p':
        snprintf(scratch->nodename, sizeof scratch->nodename, "%u", pid);
        return scratch->nodename;
    case 'h':
        uname(scratch);
        return scratch->nodename;
    case 'q': {
        const char *closing = field[1] == '{' ? strchr(field, '}') : NULL;
        char name[128];
        if (!closing)
            break;
        snprintf(name, sizeof name, "%.*s", (int)(closing - field - 2), field + 2);
        *cursor = closing + 1;
        const char *value = os_variable(name);
        if (!value)
            error_set(error, "the variable %s is not set", name);
        return value;
    }
    default:
        break;
    }
    error_set(error, "%%%.1s is not a known field; use %%n, %%p, %%h, %%q{VAR} or %%%%", field);
    return NULL;
}

bool output_name_expand(const char *pattern, const char *program, uint32_t pid, char path[PATH_MAX],
                        struct error *error)
{
    size_t length = 0;
    for (const char *cursor = *pattern ? pattern : "%n-%p"; *cursor;) {
        struct utsname scratch;
        char letter[2] = {*cursor++, '\0'};
        const char *piece = letter[0] == '%' ? expand_field(&cursor, program, pid, &scratch, error) : letter;
        if (!piece)
            return false;
        size_t piece_length = strlen(piece);
        if (length + piece_length + sizeof TIMELINE_SUFFIX > PATH_MAX)
            return error_set(error, "the name is too long");
        memcpy(path + length, piece, piece_length + 1);
        length += piece_length;
    }
    if (length == 0 || path[length - 1] == '/')
        return error_set(error, "it names no file; add a name such as %%n-%%p.spall");
    if (has_suffix(path, CAPTURE_SUFFIX))
        length -= strlen(CAPTURE_SUFFIX);
    if (!has_suffix(path, TIMELINE_SUFFIX))
        memcpy(path + length, TIMELINE_SUFFIX, sizeof TIMELINE_SUFFIX);
    return true;
}
