#include "alloc/linux/kernel_mappings.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "alloc/linux/mappings.h"
#include "os/critical.h"

/* Enough of a line for its fields and the start of its path. */
enum { LINE_SIZE = 112 };

/* A line is "start-end rwxp offset device inode path". */
static int flags_in(const char *line, uintptr_t address)
{
    char *rest = NULL;
    if (address < strtoul(line, &rest, 16) || *rest != '-')
        return MAPPING_NONE;
    if (address >= strtoul(rest + 1, &rest, 16))
        return MAPPING_UNKNOWN;
    /* The kernel backs shared anonymous memory with a hidden file of this name. */
    const char *path = strchr(rest, '/');
    if (path && strcmp(path, "/dev/zero (deleted)") != 0)
        return MAPPING_NONE;
    return (path ? MAPPING_SHARED : 0) | (strncmp(rest, " ---", 4) == 0 ? MAPPING_RESERVED : 0);
}

static int search(int fd, uintptr_t address)
{
    char text[512], line[LINE_SIZE];
    size_t length = 0;
    for (ssize_t count; (count = read(fd, text, sizeof text)) > 0;) {
        for (const char *letter = text; letter < text + count; letter++) {
            if (*letter != '\n') {
                line[length] = *letter;
                length += length < sizeof line - 1;
                continue;
            }
            line[length] = '\0';
            length = 0;
            int flags = flags_in(line, address);
            if (flags != MAPPING_UNKNOWN)
                return flags;
        }
    }
    return MAPPING_NONE;
}

int kernel_mapping_flags(uintptr_t address)
{
    os_critical_enter();
    int fd = open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    int flags = fd < 0 ? MAPPING_NONE : search(fd, address);
    if (fd >= 0)
        close(fd);
    os_critical_leave();
    return flags;
}
