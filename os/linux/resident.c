#include "os/resident.h"

#include <fcntl.h>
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

uint64_t os_resident_bytes(int fd)
{
    char text[64] = "";
    if (pread(fd, text, sizeof text - 1, 0) <= 0)
        return 0;
    const char *at = text;
    while (*at && *at++ != ' ') {
    }
    uint64_t pages = 0;
    for (; *at >= '0' && *at <= '9'; at++)
        pages = pages * 10 + (uint64_t)(*at - '0');
    return pages * (uint64_t)getpagesize();
}

void os_resident_read(struct os_resident_source *source, uint32_t process_id, uint64_t *bytes)
{
    if (source->fd >= 0 && !os_file_is(source->fd, &source->id)) {
        /* A vfork child has descriptors of its own. */
        if ((uint32_t)getpid() != process_id)
            return;
        os_resident_open(source);
    }
    uint64_t resident = source->fd < 0 ? 0 : os_resident_bytes(source->fd);
    if (resident)
        *bytes = resident;
}
