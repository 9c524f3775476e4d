#include "tool/leaks/process_copy.h"

#include "tool/capture/formatting.h"
#include "tool/leaks/linux/page_reader.h"
#include "tool/leaks/linux/resident_pages.h"
#include "tool/process/memory.h"

#define NO_MEMORY "there is not enough free memory for a copy of its pointers"
#define EPOLL_LINK "anon_inode:[eventpoll]"

/* In /proc/PID/stat, counting from the first field after the name. */
enum { BREAK_START_FIELD = 44 };
enum { INNERMOST_FRAMES_SIZE = 4 << 10 };

static void clear_thread(void *thread)
{
    g_array_unref(((struct copied_thread *)thread)->registers);
    g_array_unref(((struct copied_thread *)thread)->working_values);
}

static GArray *add_thread(struct process_copy *copy, struct copied_thread thread)
{
    g_autofree char *name = proc_read(thread.tid, "comm", NULL);
    thread.name = intern_printable(text_of(name ? g_strchomp(name) : "?"));
    thread.registers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    thread.working_values = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_array_append_val(thread.registers, thread.thread_pointer);
    g_array_append_val(thread.registers, thread.sp);
    g_array_append_val(copy->threads, thread);
    return thread.registers;
}

static void copy_threads(struct process_copy *copy, const struct stopped_process *process,
                         struct exiting_thread exiting)
{
    if (exiting.tid)
        add_thread(copy, (struct copied_thread){exiting.tid, .sp = exiting.sp, .thread_pointer = exiting.thread_pointer,
                                                .is_exiting = true});
    EACH_ELEMENT (const struct traced_thread, thread, process->threads) {
        GArray *registers = add_thread(
            copy, (struct copied_thread){thread->tid, .sp = thread->sp, .thread_pointer = thread->thread_pointer});
        g_array_append_vals(registers, &thread->registers, sizeof thread->registers / WORD_SIZE);
        g_autoptr(GBytes) vectors = thread_vector_registers(thread);
        if (vectors)
            g_array_append_vals(registers, g_bytes_get_data(vectors, NULL),
                                (guint)g_bytes_get_size(vectors) / WORD_SIZE);
    }
}

/* A server may keep its only pointer to a connection in an epoll_event. */
static void copy_epoll_data(struct process_copy *copy)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", (int)copy->pid);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *fd; listing && (fd = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, fd, NULL);
        g_autofree char *target = g_file_read_link(path, NULL);
        if (g_strcmp0(target, EPOLL_LINK) != 0)
            continue;
        g_autofree char *name = g_strconcat("fdinfo/", fd, NULL);
        g_autofree char *text = proc_read(copy->pid, name, NULL);
        for (char *at = text; at && (at = strstr(at, " data:"));) {
            uint64_t data = g_ascii_strtoull(at + strlen(" data:"), &at, 16);
            g_array_append_val(copy->kernel_words, data);
        }
    }
}

static uint64_t read_break_start(pid_t pid)
{
    g_autofree char *text = proc_read(pid, "stat", NULL);
    const char *name_end = text ? strrchr(text, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end && name_end[1] ? name_end + 2 : "", " ", -1);
    return g_strv_length(fields) > BREAK_START_FIELD ? g_ascii_strtoull(fields[BREAK_START_FIELD], NULL, 10) : 0;
}

bool process_copy_take(struct process_copy *copy, const struct stopped_process *process, struct exiting_thread exiting,
                       uint64_t own_memory, struct error *error)
{
    *copy = (struct process_copy){.pid = proc_live_thread(process->pid),
                                  .mappings = process_mappings(process->pid),
                                  .threads = g_array_new(FALSE, FALSE, sizeof(struct copied_thread)),
                                  .kernel_words = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                                  .parts = g_ptr_array_new_with_free_func((GDestroyNotify)memory_copy_free)};
    g_array_set_clear_func(copy->threads, clear_thread);
    copy->break_start = read_break_start(copy->pid);
    copy_threads(copy, process, exiting);
    copy_epoll_data(copy);
    g_autoptr(GArray) ranges = resident_pages_list(copy, process->memory, own_memory);
    if (!ranges)
        return error_set(error, "its /proc/%d/smaps cannot be read", (int)copy->pid);
    if (!page_reader_run(copy, process->memory, ranges))
        return error_set(error, NO_MEMORY);
    /* This comes last, because a process that was killed meanwhile has lost its pages, and with them its pointers. */
    return process_memory_read(process->memory, own_memory, &copy->own, sizeof copy->own) == sizeof copy->own ||
           error_set(error, "it ended during the scan");
}

static void erase_own_variables(const struct process_copy *copy)
{
    const struct own_memory *own = &copy->own;
    memory_copy_erase(copy->memory, own->variables_start, own->lent_start ? own->lent_start : own->variables_end);
    if (own->lent_start)
        memory_copy_erase(copy->memory, own->lent_end, own->variables_end);
}

static void gather_working_values(const struct process_copy *copy, const struct copied_thread *thread)
{
    g_array_append_vals(thread->working_values, thread->registers->data, thread->registers->len);
    struct word_span frames = memory_copy_span(copy->memory, thread->sp, thread->sp + INNERMOST_FRAMES_SIZE);
    EACH_WORD (word, frames)
        g_array_append_val(thread->working_values, *word);
}

bool process_copy_finish(struct process_copy *copy, struct error *error)
{
    copy->memory = g_ptr_array_steal_index(copy->parts, 0);
    if (!memory_copy_finish(copy->memory, copy->parts))
        return error_set(error, NO_MEMORY);
    g_ptr_array_set_size(copy->parts, 0);
    erase_own_variables(copy);
    EACH_THREAD (thread, copy)
        if (!thread->is_exiting)
            gather_working_values(copy, thread);
    return true;
}

void process_copy_clear(struct process_copy *copy)
{
    g_clear_pointer(&copy->mappings, g_array_unref);
    g_clear_pointer(&copy->threads, g_array_unref);
    g_clear_pointer(&copy->kernel_words, g_array_unref);
    g_clear_pointer(&copy->parts, g_ptr_array_unref);
    g_clear_pointer(&copy->memory, memory_copy_free);
}
