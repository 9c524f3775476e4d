#include "tool/capture/process.h"

#include <stdlib.h>
#include <string.h>

#include "format/file_names.h"
#include "os/process.h"
#include "tool/capture/clock_map.h"
#include "tool/capture/formatting.h"
#include "tool/capture/readings.h"
#include "tool/capture/threads.h"
#include "tool/symbols/elf_file.h"
#include "tool/symbols/pe/windows_path.h"

/* A call in a signal handler can have a timestamp slightly earlier than the record of its module. */
#define NOTICE_SLACK_NS 1000000

/* A thread buffer that no longer matches its seal may hold anything, so its records are discarded. */
static void check_seal(struct process *process, GVariant *seal)
{
    uint64_t mutable_checksum, offset, buffer_checksum;
    g_autoptr(GVariantIter) buffers = NULL;
    g_variant_get(seal, "(ayta(tt))", NULL, &mutable_checksum, &buffers);
    process->has_changed = mutable_checksum != process->file.mutable_checksum;
    if (!process->has_changed)
        return;
    g_autoptr(GHashTable) sealed = g_hash_table_new(NULL, NULL);
    while (g_variant_iter_next(buffers, "(tt)", &offset, &buffer_checksum))
        g_hash_table_insert(sealed, GSIZE_TO_POINTER(offset), GSIZE_TO_POINTER(buffer_checksum));
    EACH_BLOCK (block, process) {
        bool is_cut = block->offset + sizeof block->header + block->header.length == process->file.file_size;
        if (block->header.kind == BLOCK_THREAD_BUFFER && !is_cut &&
            GPOINTER_TO_SIZE(g_hash_table_lookup(sealed, GSIZE_TO_POINTER(block->offset))) != block->buffer_checksum) {
            process->file.damaged_bytes += sizeof block->header + block->header.length;
            block->header = (struct block_header){.kind = BLOCK_THREAD_BUFFER};
        }
    }
}

GVariant *process_make_seal(const struct process *process)
{
    GVariantBuilder buffers;
    g_variant_builder_init(&buffers, G_VARIANT_TYPE("a(tt)"));
    EACH_BLOCK (block, process)
        if (block->header.kind == BLOCK_THREAD_BUFFER)
            g_variant_builder_add(&buffers, "(tt)", block->offset, block->buffer_checksum);
    return g_variant_new("(^ayta(tt))", process->file_name, process->file.mutable_checksum, &buffers);
}

static void add_module(struct process *process, const struct block_entry *block)
{
    struct recorded_module module = {.dropped_ns = UINT64_MAX};
    if (block->header.length < sizeof module.note)
        return;
    memcpy(&module.note, block->payload, sizeof module.note);
    const char *path = intern((const char *)block->payload + sizeof module.note);
    g_autofree char *copy = g_build_filename(process->capture->path, binary_copy_name(&module.note, path).text, NULL);
    module.identity = (struct binary_identity){
        path,
        elf_build_id_text(module.note.build_id, MIN(module.note.build_id_size, sizeof module.note.build_id)),
        module.note.file_size,
        module.note.file_modified_ns,
        intern(copy),
        capture_is_from_windows(process->capture) || windows_path_has_drive(path)};
    module.is_program = block->header.is_program;
    g_array_append_val(process->modules, module);
}

static void drop_module(struct process *process, const struct block_entry *block)
{
    struct unload_note note;
    if (block->header.length < sizeof note)
        return;
    memcpy(&note, block->payload, sizeof note);
    for (guint i = process->modules->len; i-- > 0;) {
        struct recorded_module *module = &g_array_index(process->modules, struct recorded_module, i);
        if (module->note.index == note.index) {
            module->dropped_ns = note.dropped_ns;
            return;
        }
    }
}

static void add_note(GArray *notes, const struct block_entry *block)
{
    if (block->header.length >= g_array_get_element_size(notes))
        g_array_append_vals(notes, block->payload, 1);
}

static void add_reading(struct process *process, const struct block_entry *block)
{
    add_note(process->readings, block);
    struct gauge_note note = {0};
    if (block->header.length >= sizeof note)
        memcpy(&note, block->payload, sizeof note);
    process->top_anonymous_rss = MAX(process->top_anonymous_rss, note.anonymous_rss);
}

static void read_blocks(struct process *process)
{
    const struct image_header *header = &process->file.header;
    GArray *pairs = g_array_new(FALSE, FALSE, sizeof(struct clock_pair));
    g_array_append_vals(pairs, (struct clock_pair[]){header->start, header->stop, header->end},
                        process->has_changed ? 1 : 3);
    GArray *anchors = g_array_new(FALSE, FALSE, sizeof(struct clock_pair));
    g_autoptr(GPtrArray) chunks = g_ptr_array_new();
    g_autoptr(GHashTable) given_names = g_hash_table_new(NULL, NULL);
    EACH_BLOCK (block, process) {
        if (block->header.kind == BLOCK_MODULE) {
            add_module(process, block);
        } else if (block->header.kind == BLOCK_UNLOAD) {
            drop_module(process, block);
        } else if (block->header.kind == BLOCK_GAUGES) {
            add_reading(process, block);
            g_array_append_val(anchors, block->header.clock);
        } else if (block->header.kind == BLOCK_CONTROL) {
            add_note(process->control_notes, block);
        } else if (block->header.kind == BLOCK_MUTED) {
            add_note(process->muted, block);
        } else if (block->header.kind == BLOCK_CUT && block->header.length >= sizeof process->cut) {
            memcpy(&process->cut, block->payload, sizeof process->cut);
            g_array_append_val(pairs, process->cut.end);
        } else if (block->header.kind == BLOCK_FORK && block->header.length >= sizeof process->ancestry.note) {
            memcpy(&process->ancestry.note, block->payload, sizeof process->ancestry.note);
        } else if (block->header.kind == BLOCK_NAME) {
            const char *name = intern_field((const char *)block->payload, MIN(block->header.length, MAX_TEXT_LENGTH));
            g_hash_table_insert(given_names, GUINT_TO_POINTER(block->header.stream), (void *)name);
        } else if ((block->header.kind == BLOCK_CHUNK || block->header.kind == BLOCK_THREAD_BUFFER) &&
                   block->header.stream) {
            g_array_append_val(pairs, block->header.clock);
            if (block->header.length > 0)
                g_ptr_array_add(chunks, block);
        }
    }
    process->clock = clock_map_anchor(clock_map_new(pairs), anchors);
    g_array_sort(process->readings, readings_compare);
    threads_gather(process, chunks, given_names);
    process->name = g_hash_table_lookup(given_names, GUINT_TO_POINTER(0));
}

struct process *process_read(struct capture *capture, const char *file_name, int fd, GVariant *seal)
{
    struct process *process = g_new0(struct process, 1);
    process->capture = capture;
    process->file_name = g_strdup(file_name);
    process->modules = g_array_new(FALSE, FALSE, sizeof(struct recorded_module));
    process->readings = g_array_new(FALSE, FALSE, sizeof(struct gauge_reading));
    process->watched = g_array_new(FALSE, FALSE, sizeof(struct period));
    process->threads = g_ptr_array_new();
    process->control_notes = g_array_new(FALSE, FALSE, sizeof(struct control_note));
    process->muted = g_array_new(FALSE, FALSE, sizeof(struct muted_note));
    image_index_read(&process->file, capture->directory_fd, file_name, fd, capture->is_live,
                     capture_is_from_windows(capture));
    process->is_in_use = process->file.is_in_use;
    if (seal)
        check_seal(process, seal);
    read_blocks(process);

    const struct image_header *header = &process->file.header;
    bool is_valid = process->file.status == PREAMBLE_VALID;
    if (!process->name)
        process->name = is_valid ? intern_field(header->program, sizeof header->program) : "unknown";
    process->pid = is_valid ? header->pid : (uint32_t)strtoul(file_name, NULL, 10);
    if (process->clock->len > 0) {
        process->start_ns = g_array_index(process->clock, struct clock_pair, 0).ns;
        process->end_ns = g_array_index(process->clock, struct clock_pair, process->clock->len - 1).ns;
    }
    if (process->readings->len > 0) {
        uint64_t last_ns = g_array_index(process->readings, struct gauge_reading, process->readings->len - 1).time_ns;
        process->end_ns = MAX(process->end_ns, MIN(last_ns, MAX_CLOCK_VALUE));
    }
    return process;
}

void process_free(struct process *process)
{
    EACH_POINTER (struct recorded_thread, thread, process->threads) {
        g_ptr_array_unref(thread->chunks);
        g_ptr_array_unref(thread->sample_chunks);
        g_free(thread);
    }
    g_ptr_array_unref(process->threads);
    g_clear_pointer(&process->ancestry.heirs, g_ptr_array_unref);
    g_array_unref(process->modules);
    g_array_unref(process->readings);
    g_array_unref(process->watched);
    g_array_unref(process->control_notes);
    g_array_unref(process->muted);
    g_array_unref(process->clock);
    image_index_clear(&process->file);
    g_free(process->file_name);
    g_free(process);
}

const struct recorded_module *process_find_module(const struct process *process, uint64_t address, uint64_t time_ns)
{
    /* Modules at the same addresses are listed in order of time. If two cover the same time, an unload record is
     * missing, and the later module is right once it has been recorded. */
    const struct recorded_module *found = NULL;
    for (guint i = 0; i < process->modules->len; i++) {
        const struct recorded_module *module = &g_array_index(process->modules, struct recorded_module, i);
        if (address >= module->note.start && address < module->note.end && time_ns < module->dropped_ns &&
            module->note.noticed_ns <= time_ns + (found ? 0 : NOTICE_SLACK_NS))
            found = module;
    }
    return found;
}

uint64_t process_next_unload(const struct process *process, uint64_t time_ns)
{
    uint64_t next = UINT64_MAX;
    for (guint i = 0; i < process->modules->len; i++) {
        uint64_t dropped_ns = g_array_index(process->modules, struct recorded_module, i).dropped_ns;
        if (dropped_ns > time_ns)
            next = MIN(next, dropped_ns);
    }
    return next;
}

char *process_describe_ending(const struct process *process)
{
    const char *signal_name = os_signal_name(process->ending_code);
    bool is_from_windows = capture_is_from_windows(process->capture);
    switch (process->ending) {
    case ENDING_RUNNING:
        return g_strdup("is still running");
    case ENDING_EXIT:
        /* Windows' error codes have the top bit set, and are known by their hex. */
        if (is_from_windows && process->ending_code < 0)
            return g_strdup_printf("exited with status 0x%X", (unsigned)process->ending_code);
        return g_strdup_printf("exited with status %d", process->ending_code);
    case ENDING_SIGNAL:
        return signal_name ? g_strdup_printf("was killed by signal %d (SIG%s)", process->ending_code, signal_name)
                           : g_strdup_printf("was killed by signal %d", process->ending_code);
    case ENDING_EXEC:
        return g_strdup_printf("went on by exec as %s", process->exec_path ? process->exec_path : "another program");
    case ENDING_SNAPSHOT:
        return g_strdup("was running when this snapshot was taken");
    case ENDING_CLOSED:
        if (is_from_windows)
            return g_strdup("closed its recording, or exited with a status that was not seen");
        return g_strdup(process_was_attached(process) ? "ran on when attach left" : "closed its recording");
    default:
        return g_strdup(is_from_windows ? "was killed, crashed, or is still running"
                                        : "ended in an unknown way (killed or crashed, most likely)");
    }
}
