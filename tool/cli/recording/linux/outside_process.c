#include "tool/cli/recording/linux/outside_process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/file.h"
#include "tool/process/proc_files.h"

struct nested_process {
    uint32_t outer_pid, own_pid; /* in /proc, and in its own namespace */
};

/* The last number on a line of a status file, or 0. */
static uint32_t last_number(const char *status, const char *field)
{
    const char *line = strstr(status, field);
    if (!line)
        return 0;
    const char *tab = memrchr(line, '\t', strcspn(line + 1, "\n") + 1);
    return tab ? (uint32_t)strtoul(tab, NULL, 10) : 0;
}

static bool read_status(uint32_t pid, char *text, size_t capacity)
{
    char path[32];
    g_snprintf(path, sizeof path, "/proc/%u/status", pid);
    return os_read_text(path, text, capacity);
}

static GArray *list_nested_processes(void)
{
    GArray *processes = g_array_new(FALSE, FALSE, sizeof(struct nested_process));
    g_autoptr(GDir) listing = g_dir_open("/proc", 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        char status[4096];
        struct nested_process process = {(uint32_t)strtoul(name, NULL, 10), 0};
        if (process.outer_pid && read_status(process.outer_pid, status, sizeof status))
            process.own_pid = last_number(status, "\nNSpid:");
        if (process.own_pid && process.own_pid != process.outer_pid)
            g_array_append_val(processes, process);
    }
    return processes;
}

static bool has_descriptor(int folder, const char *name, const struct os_file_id *image)
{
    struct stat status;
    return fstatat(folder, name, &status, 0) == 0 && status.st_dev == image->device && status.st_ino == image->inode;
}

/* The program may have closed the library's descriptor, but the mapping of the image's header stays. */
static bool has_mapping(uint32_t pid, const struct os_file_id *image)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", (int)proc_live_thread((pid_t)pid));
    g_autofree char *maps = NULL;
    g_autofree char *pattern = g_strdup_printf(" %" G_GUINT64_FORMAT " +/.*\\" IMAGE_SUFFIX "$", image->inode);
    return g_file_get_contents(path, &maps, NULL, NULL) &&
           g_regex_match_simple(pattern, maps, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

/* A process that has made itself undumpable hides its files. Its parent's pid must then do as the proof. */
static bool is_hidden_owner(uint32_t pid, const struct image_header *header)
{
    char status[4096];
    return pid == header->pid && header->parent_pid > 1 && read_status(pid, status, sizeof status) &&
           last_number(status, "\nPPid:") == header->parent_pid;
}

/* A pid alone proves nothing, since the image's may be of another namespace. */
static int open_if_owner(uint32_t pid, const struct os_file_id *image, const struct image_header *header)
{
    char path[32];
    g_snprintf(path, sizeof path, "/proc/%u", pid);
    int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return -1;
    /* The first is the usual place of the library's descriptor, and a cheap guess. */
    bool is_owner = has_descriptor(folder, "fd/1023", image) || has_mapping(pid, image) ||
                    (faccessat(folder, "fd", R_OK, 0) != 0 && errno == EACCES && is_hidden_owner(pid, header));
    for (int fd = 1022; !is_owner && (header->conditions & CONDITION_UNMAPPED) && fd > 1007; fd--) {
        g_snprintf(path, sizeof path, "fd/%d", fd);
        is_owner = has_descriptor(folder, path, image);
    }
    int fd = is_owner ? openat(folder, "statm", O_RDONLY | O_CLOEXEC) : -1;
    close(folder);
    return fd;
}

static int open_owner(int image_fd, const struct image_header *header, GArray **namespaces, uint32_t *pid)
{
    struct os_file_id image;
    if (!os_file_identify(image_fd, &image))
        return -1;
    int fd = open_if_owner(*pid = header->pid, &image, header);
    /* A short process may have ended meanwhile, and is not worth a search. */
    if (fd >= 0 || header->end_kind != END_UNKNOWN || !os_file_is_locked(image_fd, FILE_LOCK_IN_USE))
        return fd;
    if (!*namespaces)
        *namespaces = list_nested_processes();
    for (guint i = 0; i < (*namespaces)->len && fd < 0; i++) {
        const struct nested_process *process = &g_array_index(*namespaces, struct nested_process, i);
        if (process->own_pid == header->pid)
            fd = open_if_owner(*pid = process->outer_pid, &image, header);
    }
    return fd;
}

int outside_process_open(int image_fd, const struct image_header *header, GArray **namespaces)
{
    uint32_t pid;
    return open_owner(image_fd, header, namespaces, &pid);
}

uint32_t outside_process_find(int image_fd, const struct image_header *header, GArray **namespaces)
{
    uint32_t pid;
    int fd = open_owner(image_fd, header, namespaces, &pid);
    if (fd < 0)
        return 0;
    close(fd);
    return pid;
}
