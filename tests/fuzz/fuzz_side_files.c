/* The manifest or the names file, by the input's magic, beside the fixture's image. */
#include "tests/fuzz/fuzz.h"

#include <glib.h>
#include <string.h>

#include "format/checksum.h"

/* Enough for some records that use the names, and quick to replay. */
enum { SHORT_IMAGE = 9000 };

static void copy_fixture(void)
{
    g_autoptr(GDir) listing = g_dir_open(FIXTURE, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(FIXTURE, name, NULL);
        g_autofree char *contents = NULL;
        size_t size;
        g_assert_true(g_file_get_contents(path, &contents, &size, NULL));
        fuzz_put_file(name, contents, MIN(size, SHORT_IMAGE));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < sizeof(struct file_preamble))
        return 0;
    g_autofree struct file_preamble *file = g_memdup2(data, size);
    bool is_manifest = memcmp(file->magic, MANIFEST_MAGIC, sizeof file->magic) == 0;
    if (file->checksum % 8 != 0 && (!is_manifest || size >= MANIFEST_FIXED_SIZE))
        preamble_seal(file, is_manifest ? MANIFEST_MAGIC : NAMES_MAGIC, is_manifest ? MANIFEST_FIXED_SIZE : size);
    copy_fixture();
    fuzz_read(fuzz_put_file(is_manifest ? MANIFEST_FILE : NAMES_FILE, file, size), NULL);
    return 0;
}
