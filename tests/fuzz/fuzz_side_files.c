/* The manifest, the names file or a leak scan, by the input's magic, beside the fixture's image. */
#include "tests/fuzz/fuzz.h"

#include <glib.h>
#include <string.h>

#include "format/checksum.h"

/* Returns the name of its file that has `magic`, or else of its names file. */
static const char *copy_fixture(const char magic[8])
{
    const char *found = NAMES_FILE;
    g_autoptr(GDir) listing = g_dir_open(FIXTURE, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(FIXTURE, name, NULL);
        g_autofree char *contents = NULL;
        size_t size;
        g_assert_true(g_file_get_contents(path, &contents, &size, NULL));
        fuzz_put_file(name, contents, size);
        if (memcmp(contents, magic, 8) == 0 && !g_str_has_suffix(name, IMAGE_SUFFIX))
            found = g_intern_string(name);
    }
    return found;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < sizeof(struct file_preamble))
        return 0;
    g_autofree struct file_preamble *file = g_memdup2(data, size);
    bool is_manifest = memcmp(file->magic, MANIFEST_MAGIC, sizeof file->magic) == 0;
    if (file->checksum % 8 != 0 && (!is_manifest || size >= MANIFEST_FIXED_SIZE))
        preamble_seal(file, (const char *)data, is_manifest ? MANIFEST_FIXED_SIZE : size);
    fuzz_read(fuzz_put_file(copy_fixture(file->magic), file, size), NULL);
    return 0;
}
