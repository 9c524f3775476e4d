#include "alloc/symbolizer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "runtime/output/command.h"

struct symbolizer symbolizer_start(void)
{
    int request = os_scratch_file();
    return (struct symbolizer){.request = request, .has_failed = request < 0};
}

void symbolizer_send_field(struct symbolizer *symbolizer, const char *text)
{
    symbolizer->has_failed = symbolizer->has_failed || !os_write(symbolizer->request, text, strlen(text) + 1);
}

void symbolizer_send_address(struct symbolizer *symbolizer, const struct module *module, uintptr_t address)
{
    char numbers[2 * MODULE_BUILD_ID_CAPACITY + 80];
    size_t length = (size_t)snprintf(numbers, sizeof numbers, "%" PRIxPTR " %" PRIx64 " %" PRIx64 " :",
                                     address - module->object.bias, module->file_size, module->file_modified_ns);
    for (size_t i = 0; i < module->build_id_size; i++)
        length += (size_t)snprintf(numbers + length, sizeof numbers - length, "%02x", module->build_id[i]);
    symbolizer_send_field(symbolizer, numbers);
    symbolizer_send_field(symbolizer, module->path);
}

bool symbolizer_run(struct symbolizer *symbolizer, const char *operand, struct os_arena *arena)
{
    int request = symbolizer->request;
    int answer = symbolizer->has_failed ? -1 : os_scratch_file();
    if (answer >= 0 && os_rewind(request) >= 0 &&
        command_run((char *[]){NULL, "symbolize", (char *)operand, NULL}, (const int[]){request, answer, -1})) {
        size_t size = (size_t)os_rewind(answer);
        char *text = os_arena_take(arena, size + 1);
        symbolizer->cursor = text;
        symbolizer->end = text ? text + os_read_at(answer, text, size, 0) : NULL;
    }
    if (request >= 0)
        os_close(request);
    if (answer >= 0)
        os_close(answer);
    return symbolizer->cursor != NULL;
}

const char *symbolizer_next_field(struct symbolizer *symbolizer)
{
    const char *field = symbolizer->cursor;
    if (!field || field >= symbolizer->end)
        return "";
    symbolizer->cursor += strlen(field) + 1;
    return field;
}
