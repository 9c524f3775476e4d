#include "tool/cli/recording/linux/program_file.h"

#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

#include "format/directory/copies.h"
#include "os/linux/file_times.h"
#include "tool/symbols/elf_file.h"

#define DELETED_SUFFIX " (deleted)"

static struct {
    int fd;
    struct os_file_id id;
    char *path; /* NULL until a file is held */
    bool has_vanished;
} held;

void program_file_follow(pid_t pid)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", (int)pid);
    int fd = held.path && os_path_is(link, &held.id) ? -1 : open(link, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    if (held.path)
        close(held.fd);
    g_free(held.path);
    g_autofree char *own_link = g_strdup_printf("/proc/self/fd/%d", fd);
    held.path = g_file_read_link(own_link, NULL);
    if (!held.path) {
        close(fd);
        return;
    }
    if (g_str_has_suffix(held.path, DELETED_SUFFIX))
        held.path[strlen(held.path) - strlen(DELETED_SUFFIX)] = '\0';
    held.fd = fd;
    held.has_vanished = false;
    os_file_identify(fd, &held.id);
}

bool program_file_has_vanished(void)
{
    if (!held.path || held.has_vanished)
        return false;
    held.has_vanished = !os_path_is(held.path, &held.id);
    return held.has_vanished;
}

void program_file_copy(const char *capture_path, struct manifest *manifest, uint64_t ring_size)
{
    struct stat status;
    if (fstat(held.fd, &status) != 0)
        return;
    struct module_note note = {.file_size = (uint64_t)status.st_size, .file_modified_ns = file_modified_ns(&status)};
    note.build_id_size =
        (uint32_t)elf_build_id_bytes(elf_file_summarize(held.fd).build_id, note.build_id, sizeof note.build_id);
    struct binary_copy_name name = binary_copy_name(&note, held.path);
    int folder = copies_open_folder(capture_path, &name);
    if (folder < 0)
        return;
    struct os_file_view view;
    if (os_view_descriptor(held.fd, &view))
        copies_add(folder, &name, view, manifest, ring_size);
    close(folder);
}
