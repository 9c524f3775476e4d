#include "os/resident.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

void os_resident_open(struct os_resident_source *source)
{
    int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    source->fd = fd < 0 ? fd : os_move_descriptor_away(fd);
    if (fd >= 0 && !os_file_identify(source->fd, &source->id)) {
        close(source->fd);
        source->fd = -1;
    }
}

void os_resident_close(struct os_resident_source *source)
{
    if (source->fd >= 0 && os_file_is(source->fd, &source->id))
        close(source->fd);
    source->fd = -1;
}

static uint64_t read_sizes(int fd, uint64_t *anonymous_bytes)
{
    char text[64] = "";
    if (pread(fd, text, sizeof text - 1, 0) <= 0)
        return 0;
    char *rest = text;
    strtoul(rest, &rest, 10); /* the size of the address space */
    uint64_t pages = strtoul(rest, &rest, 10);
    uint64_t shared_pages = strtoul(rest, &rest, 10);
    if (shared_pages && shared_pages < pages)
        *anonymous_bytes = (pages - shared_pages) * (uint64_t)getpagesize();
    return pages * (uint64_t)getpagesize();
}

uint64_t os_resident_bytes(int fd)
{
    return read_sizes(fd, &(uint64_t){0});
}

void os_resident_read(struct os_resident_source *source, uint32_t process_id, uint64_t *bytes,
                      uint64_t *anonymous_bytes)
{
    if (source->fd >= 0 && !os_file_is(source->fd, &source->id)) {
        /* A vfork child has descriptors of its own. */
        if ((uint32_t)getpid() != process_id)
            return;
        os_resident_open(source);
    }
    uint64_t resident = source->fd < 0 ? 0 : read_sizes(source->fd, anonymous_bytes);
    if (resident)
        *bytes = resident;
}
