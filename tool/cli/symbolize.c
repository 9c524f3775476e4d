/* Symbolizes return addresses for spall_resolve_backtrace. Every input and output field ends in a zero byte.
 * For each address, standard input has "OFFSET SIZE MODIFIED :BUILD_ID" in hex, then the module's path.
 * The output for each address is the number of frames, then each frame's function, file and line. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tool/cli/cli.h"

static void print_frames(struct names *names, const char *numbers, const char *path)
{
    struct recorded_module module = {.identity.path = intern(path)};
    char *rest = NULL;
    uint64_t offset = strtoull(numbers, &rest, 16);
    module.identity.file_size = strtoull(rest, &rest, 16);
    module.identity.file_modified_ns = strtoull(rest, &rest, 16);
    module.identity.build_id = intern(g_str_has_prefix(rest, " :") ? rest + 2 : "");
    uint32_t count;
    const struct source_frame *frames = location_frames(names_location(names, &module, offset, false), &count);
    printf("%u%c", count, '\0');
    for (uint32_t i = 0; i < count; i++)
        printf("%s%c%s%c%u%c", frames[i].function, '\0', frames[i].file, '\0', frames[i].line, '\0');
}

int symbolize_main(struct invocation *invocation)
{
    (void)invocation;
    struct names *names = names_new();
    char *numbers = NULL;
    char *path = NULL;
    size_t numbers_size = 0;
    size_t path_size = 0;
    while (getdelim(&numbers, &numbers_size, '\0', stdin) > 0 && getdelim(&path, &path_size, '\0', stdin) > 0)
        print_frames(names, numbers, path);
    free(numbers);
    free(path);
    names_free(names);
    return STATUS_DONE;
}
