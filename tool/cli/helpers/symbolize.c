/* Answers spall_resolve_backtrace and spall_resolve_type. Every input and output field ends in a zero byte, and the
 * input's numbers are in hex. An address is two fields: "OFFSET SIZE MODIFIED :BUILD_ID", then the module's path.
 *
 * With no operand, the input is return addresses. The output for each is the number of frames, then each frame's
 * function, file and line.
 *
 * With the operand `types`, each question is "SIZE STACK COUNT" and then COUNT addresses, outermost first. They define
 * the stack with the next number, counting from 0; a COUNT of 0 repeats an earlier one. The answer is the block's type,
 * which is empty if it is unknown. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tool/cli/cli.h"
#include "tool/replay/typing.h"
#include "tool/symbols/pe/windows_path.h"

/* Returns a new string, or NULL at the end of the input. */
static char *read_field(void)
{
    char *field = NULL;
    size_t size = 0;
    if (getdelim(&field, &size, '\0', stdin) > 0)
        return field;
    free(field);
    return NULL;
}

static struct location *read_address(struct names *names)
{
    g_autofree char *numbers = read_field();
    g_autofree char *path = numbers ? read_field() : NULL;
    if (!path)
        return NULL;
    struct recorded_module module = {.identity = {.path = intern(path), .is_windows = windows_path_has_drive(path)}};
    char *rest = NULL;
    uint64_t offset = strtoull(numbers, &rest, 16);
    module.identity.file_size = strtoull(rest, &rest, 16);
    module.identity.file_modified_ns = strtoull(rest, &rest, 16);
    module.identity.build_id = intern(g_str_has_prefix(rest, " :") ? rest + 2 : "");
    return names_location(names, &module, offset, false);
}

static void print_frames(struct names *names)
{
    for (struct location *location; (location = read_address(names));) {
        uint32_t count;
        const struct source_frame *frames = location_frames(location, &count);
        printf("%u%c", count, '\0');
        for (uint32_t i = 0; i < count; i++)
            printf("%s%c%s%c%u%c", frames[i].function, '\0', frames[i].file, '\0', frames[i].line, '\0');
    }
}

static void print_types(struct names *names)
{
    g_autoptr(GPtrArray) stacks = g_ptr_array_new();
    for (char *question, *rest; (question = read_field()); free(question)) {
        struct sample sample = {.size = strtoull(question, &rest, 16)};
        uint64_t number = strtoull(rest, &rest, 16);
        struct location *location;
        for (uint64_t left = strtoull(rest, &rest, 16); left > 0 && (location = read_address(names)); left--)
            sample.stack = names_stack(names, sample.stack, location);
        if (sample.stack)
            g_ptr_array_add(stacks, (void *)sample.stack);
        sample.stack = number < stacks->len ? stacks->pdata[number] : NULL;
        typing_infer(names, &sample);
        printf("%s%c", sample.type ? sample.type : "", '\0');
    }
}

int symbolize_main(struct invocation *invocation)
{
    struct names *names = names_new();
    (invocation->operand_count > 0 ? print_types : print_frames)(names);
    names_free(names);
    return STATUS_DONE;
}
