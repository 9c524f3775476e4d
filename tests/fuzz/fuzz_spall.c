/* Another tool's .spall file, converted alone and merged with the fixture. */
#include "tests/fuzz/fuzz.h"

#include <glib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *path = g_build_filename(fuzz_put_file("theirs", data, size), "theirs", NULL);
    fuzz_read(size % 4 ? NULL : FIXTURE, path);
    return 0;
}
