#include "settings/output_name.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/file_names.h"
#include "os/compiler.h"
#include "os/file.h"
#include "os/path.h"
#include "os/process.h"

/* `*cursor` points just after a percent sign, and is moved past the field. Returns the field's text, or NULL on error.
 */
static const char *expand_field(const char **cursor, const char *program, uint32_t pid, char scratch[OS_HOST_NAME_SIZE],
                                struct error *error)
{
    const char *field = (*cursor)++;
    switch (*field) {
    case '%':
        return "%";
    case 'n':
        return program;
    case 'p':
        snprintf(scratch, OS_HOST_NAME_SIZE, "%u", pid);
        return scratch;
    case 'h':
        os_host_name(scratch);
        return scratch;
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

int output_name_descriptor(const char *name)
{
    static const char *const standard[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    for (size_t fd = 0; fd < COUNT_OF(standard); fd++)
        if (strcmp(name, standard[fd]) == 0)
            return (int)fd;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        if (strncmp(name, folders[i], strlen(folders[i])) != 0)
            continue;
        const char *digits = name + strlen(folders[i]);
        size_t count = strspn(digits, "0123456789");
        if (count > 0 && count < 10 && !digits[count])
            return (int)strtoul(digits, NULL, 10);
    }
    return strcmp(name, "-") == 0 ? 1 : -1;
}

bool output_name_is_stream(const char *name)
{
    return os_file_status(OS_WORKING_FOLDER, name, OS_OPEN_THROUGH_LINK).kind == OS_FILE_STREAM;
}

/* Deals with a path that cannot be that of a timeline. One that ends in .spall or .capture is always taken for a
 * recording's name, whatever has that name now. */
static bool place_timeline(char path[OS_PATH_SIZE], const char *program, uint32_t pid, struct error *error)
{
    os_path_tidy(path);
    if (has_suffix(path, TIMELINE_SUFFIX) || has_suffix(path, CAPTURE_SUFFIX))
        return true;
    enum os_file_kind kind = os_file_status(OS_WORKING_FOLDER, path, OS_OPEN_THROUGH_LINK).kind;
    if (output_name_descriptor(path) >= 0 || kind == OS_FILE_STREAM || kind == OS_FILE_DISK)
        return error_set(error, "a recording needs a directory of its own, so it cannot go to a device, a pipe or "
                                "standard output; give a file name, and pipe it afterwards with `export -o -`");
    size_t length = strlen(path);
    if (kind != OS_FILE_FOLDER)
        return (length > 0 && path[length - 1] != '/') ||
               error_set(error, "it names no file, and no directory that exists; add a name such as app.spall");
    int added = snprintf(path + length, OS_PATH_SIZE - length, "%s%s-%u" TIMELINE_SUFFIX,
                         path[length - 1] == '/' ? "" : "/", program, pid);
    return length + (size_t)added < OS_PATH_SIZE || error_set(error, "the name is too long");
}

bool output_name_resolve(const char *name, const char *program, uint32_t pid, char path[OS_PATH_SIZE],
                         struct error *error)
{
    if (snprintf(path, OS_PATH_SIZE, "%s", name) >= OS_PATH_SIZE)
        return error_set(error, "the name is too long");
    return place_timeline(path, program, pid, error);
}

bool output_name_expand(const char *pattern, const char *program, uint32_t pid, char path[OS_PATH_SIZE],
                        struct error *error)
{
    size_t length = 0;
    for (const char *cursor = *pattern ? pattern : "%n-%p" TIMELINE_SUFFIX; *cursor;) {
        char scratch[OS_HOST_NAME_SIZE];
        char letter[2] = {*cursor++, '\0'};
        const char *piece = letter[0] == '%' ? expand_field(&cursor, program, pid, scratch, error) : letter;
        if (!piece)
            return false;
        size_t piece_length = strlen(piece);
        if (length + piece_length + sizeof TIMELINE_SUFFIX > OS_PATH_SIZE)
            return error_set(error, "the name is too long");
        memcpy(path + length, piece, piece_length + 1);
        length += piece_length;
    }
    if (!place_timeline(path, program, pid, error))
        return false;
    if (has_suffix(path, CAPTURE_SUFFIX))
        length -= strlen(CAPTURE_SUFFIX);
    if (!has_timeline_suffix(path, strlen(path)))
        memcpy(path + length, TIMELINE_SUFFIX, sizeof TIMELINE_SUFFIX);
    return true;
}
