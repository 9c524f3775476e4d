#include "tool/process/memory.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "os/file.h"
#include "tool/process/proc_files.h"

static void clear_mapping(void *mapping)
{
    g_free(((struct process_mapping *)mapping)->path);
}

/* A line reads "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH". */
static struct process_mapping parse_mapping(char *line)
{
    struct process_mapping mapping = {.start = g_ascii_strtoull(line, &line, 16)};
    mapping.end = g_ascii_strtoull(line + 1, &line, 16);
    mapping.is_readable = line[1] == 'r';
    mapping.is_writable = line[2] == 'w';
    mapping.is_executable = line[3] == 'x';
    mapping.is_shared = line[4] == 's';
    mapping.offset = g_ascii_strtoull(line + 5, &line, 16);
    unsigned major_number = (unsigned)strtoul(line, &line, 16);
    unsigned minor_number = (unsigned)strtoul(line + 1, &line, 16);
    mapping.device = makedev(major_number, minor_number);
    mapping.inode = g_ascii_strtoull(line, &line, 10);
    mapping.path = g_strdup(line + strspn(line, " "));
    return mapping;
}

GArray *process_mappings(pid_t pid)
{
    GArray *mappings = g_array_new(FALSE, FALSE, sizeof(struct process_mapping));
    g_array_set_clear_func(mappings, clear_mapping);
    g_autofree char *text = proc_read(proc_live_thread(pid), "maps", NULL);
    for (char *line = text, *end; line && (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        struct process_mapping mapping = parse_mapping(line);
        g_array_append_val(mappings, mapping);
    }
    return mappings;
}

static int compare_with_mapping(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const struct process_mapping *mapping = element;
    return address < mapping->start ? -1 : address >= mapping->end;
}

const struct process_mapping *process_mapping_at(const GArray *mappings, uint64_t address)
{
    if (mappings->len == 0)
        return NULL;
    return bsearch(&address, mappings->data, mappings->len, sizeof(struct process_mapping), compare_with_mapping);
}

int process_memory_open(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", (int)proc_live_thread(pid));
    return open(path, O_RDWR | O_CLOEXEC);
}

size_t process_memory_read(int memory, uint64_t address, void *data, size_t size)
{
    return os_read_at(memory, data, size, address);
}

bool process_memory_write(int memory, uint64_t address, const void *data, size_t size)
{
    return pwrite(memory, data, size, (off_t)address) == (ssize_t)size;
}

char *process_memory_text(int memory, uint64_t address)
{
    char text[PATH_MAX];
    return g_strndup(text, strnlen(text, process_memory_read(memory, address, text, sizeof text)));
}

char *process_started_as(pid_t pid)
{
    int memory = process_memory_open(pid);
    char *path = process_memory_text(memory, proc_auxiliary_value(pid, AT_EXECFN));
    if (memory >= 0)
        close(memory);
    return path;
}
