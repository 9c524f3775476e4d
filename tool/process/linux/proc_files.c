#include "tool/process/proc_files.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

char *proc_read(pid_t pid, const char *name, size_t *size)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", (int)pid, name);
    char *text = NULL;
    g_file_get_contents(path, &text, size, NULL);
    return text;
}

char *proc_status_text(pid_t pid, const char *field)
{
    g_autofree char *status = proc_read(pid, "status", NULL);
    g_autofree char *label = g_strdup_printf("\n%s:\t", field);
    const char *value = status ? strstr(status, label) : NULL;
    if (!value)
        return NULL;
    value += strlen(label);
    return g_strndup(value, strcspn(value, "\n"));
}

uint64_t proc_status_number(pid_t pid, const char *field, unsigned base)
{
    g_autofree char *text = proc_status_text(pid, field);
    return text ? g_ascii_strtoull(text, NULL, base) : 0;
}

char proc_state(pid_t tid)
{
    g_autofree char *state = proc_status_text(tid, "State");
    if (!state || state[0] == 'Z' || state[0] == 'X')
        return 0;
    return state[0];
}

GArray *proc_threads(pid_t pid)
{
    GArray *threads = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autofree char *path = g_strdup_printf("/proc/%d/task", (int)pid);
    g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        pid_t tid = (pid_t)strtol(name, NULL, 10);
        /* Only a main thread stays listed after its end. */
        if (threads->len > 0 || proc_state(tid))
            g_array_append_val(threads, tid);
    }
    return threads;
}

pid_t proc_live_thread(pid_t pid)
{
    if (proc_state(pid))
        return pid;
    g_autoptr(GArray) threads = proc_threads(pid);
    return threads->len ? g_array_index(threads, pid_t, 0) : 0;
}

uint64_t proc_auxiliary_value(pid_t pid, uint64_t type)
{
    size_t size = 0;
    g_autofree ElfW(auxv_t) *entries = (void *)proc_read(proc_live_thread(pid), "auxv", &size);
    for (size_t i = 0; i < size / sizeof *entries; i++)
        if (entries[i].a_type == type)
            return entries[i].a_un.a_val;
    return 0;
}

bool proc_blocked_call(pid_t tid, struct blocked_call *call)
{
    g_autofree char *text = proc_read(tid, "syscall", NULL);
    if (!text || !g_ascii_isdigit(text[0]))
        return false;
    char *rest;
    call->number = strtol(text, &rest, 10);
    for (size_t i = 0; i < G_N_ELEMENTS(call->arguments); i++)
        call->arguments[i] = g_ascii_strtoull(rest, &rest, 16);
    call->sp = g_ascii_strtoull(rest, &rest, 16);
    call->pc = g_ascii_strtoull(rest, &rest, 16);
    return true;
}
