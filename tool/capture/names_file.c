#include "tool/capture/names_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/file.h"
#include "tool/capture/new_file.h"

enum { MAX_FILE_SIZE = 1 << 30 };

enum preamble_status names_file_read(int directory_fd, GVariant **seals, GVariant **symbols)
{
    *seals = *symbols = NULL;
    int fd = openat(directory_fd, NAMES_FILE, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT ? PREAMBLE_VALID : PREAMBLE_DAMAGED;
    struct stat status;
    size_t size = fstat(fd, &status) == 0 && status.st_size <= MAX_FILE_SIZE ? (size_t)status.st_size : 0;
    struct file_preamble *contents = g_malloc(size + 1);
    bool is_whole = size > sizeof *contents && os_read_at(fd, contents, size, 0) == size;
    close(fd);
    enum preamble_status result = is_whole ? preamble_check(contents, NAMES_MAGIC, size) : PREAMBLE_DAMAGED;
    if (result != PREAMBLE_VALID) {
        g_free(contents);
        return result;
    }
    g_autoptr(GVariant) both =
        g_variant_ref_sink(g_variant_new_from_data(G_VARIANT_TYPE("(" SEALS_TYPE SYMBOLS_TYPE ")"), contents + 1,
                                                   size - sizeof *contents, FALSE, g_free, contents));
    *seals = g_variant_get_child_value(both, 0);
    *symbols = g_variant_get_child_value(both, 1);
    return PREAMBLE_VALID;
}

bool names_file_write(int directory_fd, GVariant *seals, GVariant *symbols)
{
    g_autoptr(GVariant) both = g_variant_ref_sink(g_variant_new_tuple((GVariant *[]){seals, symbols}, 2));
    size_t size = sizeof(struct file_preamble) + g_variant_get_size(both);
    g_autofree struct file_preamble *contents = g_malloc(size);
    g_variant_store(both, contents + 1);
    preamble_seal(contents, NAMES_MAGIC, size);

    int fd = new_file_open(directory_fd, NAMES_FILE);
    return fd >= 0 && new_file_close(fd, os_write(fd, contents, size) ? 0 : errno);
}
