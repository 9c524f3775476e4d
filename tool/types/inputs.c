#include "tool/types/inputs.h"

#include <elfutils/libdwfl.h>

#include "tool/symbols/pe/windows_path.h"

struct frame_inputs {
    int present;
    const char *unread_source; /* not terminated */
    size_t path_length;
};

/* Past the last line, nothing is lacking. */
static struct frame_inputs next_line(const char **text)
{
    if (!*text || !**text)
        return (struct frame_inputs){ALL_INPUTS, "", 0};
    const char *line = *text, *end = line + 1 + strcspn(line + 1, "\n");
    *text = *end ? end + 1 : end;
    return (struct frame_inputs){MAX(g_ascii_xdigit_value(*line), 0), line + 1, (size_t)(end - line - 1)};
}

static int inputs_of(struct program *program)
{
    if (!program)
        return 0;
    const struct binary_parts *parts = &program->parts;
    /* A stripped binary has only global symbols. */
    return (program->has_code && !decoder_error() ? INPUT_CODE : 0) |
           (dwfl_module_getsymtab_first_global(parts->module) > 1 ? INPUT_SYMBOLS : 0) |
           (parts->debug_info ? INPUT_DWARF : 0) | (parts->debug_info && !parts->unread_dwarf ? INPUT_WHOLE_DWARF : 0);
}

const char *inputs_describe(struct stack_reader *reader, unsigned count)
{
    g_autoptr(GString) text = g_string_new("");
    bool is_lacking = false;
    for (unsigned depth = 0; depth < count; depth++) {
        struct stack_frame frame = reader->frame_at(reader, depth);
        int present = inputs_of(frame.program);
        const char *source = frame.program ? call_site_unread_source(frame.program, frame.return_address - 1) : NULL;
        is_lacking |= present != ALL_INPUTS || source;
        g_string_append_c(text, "0123456789abcdef"[present]);
        g_string_append_c(g_string_append(text, source ? source : ""), '\n');
    }
    return is_lacking ? intern(text->str) : NULL;
}

static bool source_exists(const char *path)
{
    if (!windows_path_is_absolute(path))
        return g_file_test(path, G_FILE_TEST_IS_REGULAR);
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    windows_path_find(path, found);
    return found->len > 0;
}

bool inputs_may_have_grown(const char *inputs, struct stack_reader *reader)
{
    for (unsigned depth = 0; inputs && *inputs && depth < MAX_INFERENCE_DEPTH; depth++) {
        struct frame_inputs had = next_line(&inputs);
        g_autofree char *source = g_strndup(had.unread_source, had.path_length);
        if ((had.present != ALL_INPUTS && (inputs_of(reader->frame_at(reader, depth).program) & ~had.present)) ||
            (source[0] && source_exists(source)))
            return true;
    }
    return false;
}

bool inputs_are_better(const char *fresh, const char *old)
{
    bool has_gained = false;
    while (old && *old) {
        struct frame_inputs had = next_line(&old), has = next_line(&fresh);
        bool had_source = (had.present & INPUT_DWARF) && (had.present & INPUT_CODE) && !had.path_length;
        if ((had.present & ~has.present) || (had_source && has.path_length))
            return false;
        has_gained |= has.present != had.present || (had.path_length && !has.path_length);
    }
    return has_gained;
}
