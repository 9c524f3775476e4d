#include "tool/attach/unwinder.h"

#include <elfutils/libdwfl.h>
#include <string.h>

#include "tool/symbols/elf_file.h"

enum { MAX_FRAMES = 1 << 17 };

struct unwinder {
    Dwfl *dwfl;
    bool is_attached;
};

/* libdw passes no context to find_elf. */
static pid_t current_tid;

/* The path may mean another file to us than to the process. libdw reads deleted files from the process's memory. */
static int find_elf(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base, char **path, Elf **elf)
{
    g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", (int)current_tid, name);
    int fd = name[0] == '/' ? elf_file_open(inside) : -1;
    if (fd < 0)
        return dwfl_linux_proc_find_elf(module, data, name, base, path, elf);
    *path = strdup(inside);
    return fd;
}

/* The thread would be held for the whole search. */
static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base, const char *file,
                              const char *link, GElf_Word checksum, char **path)
{
    (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)checksum, (void)path;
    return -1;
}

struct unwinder *unwinder_new(void)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = find_elf, .find_debuginfo = find_no_debug_file};
    struct unwinder *unwinder = g_new0(struct unwinder, 1);
    unwinder->dwfl = dwfl_begin(&callbacks);
    return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
    dwfl_end(unwinder->dwfl);
    g_free(unwinder);
}

void unwinder_update(struct unwinder *unwinder, const struct traced_thread *thread)
{
    current_tid = thread->tid;
    dwfl_report_begin(unwinder->dwfl);
    dwfl_linux_proc_report(unwinder->dwfl, thread->tid);
    dwfl_report_end(unwinder->dwfl, NULL, NULL);
    if (!unwinder->is_attached)
        unwinder->is_attached = dwfl_linux_proc_attach(unwinder->dwfl, thread->tid, true) == 0;
}

static int add_frame(Dwfl_Frame *state, void *argument)
{
    GArray *frames = argument;
    Dwarf_Addr pc;
    bool is_activation;
    if (frames->len == MAX_FRAMES || !dwfl_frame_pc(state, &pc, &is_activation))
        return DWARF_CB_ABORT;
    g_array_append_val(frames, ((struct remote_frame){pc, is_activation && frames->len > 0}));
    return DWARF_CB_OK;
}

GArray *unwinder_frames(struct unwinder *unwinder, const struct traced_thread *thread)
{
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(struct remote_frame));
    if (unwinder->is_attached)
        dwfl_getthread_frames(unwinder->dwfl, thread->tid, add_frame, frames);
    return frames;
}
