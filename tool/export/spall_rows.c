#include "tool/export/spall_rows.h"

/* One for a thread, and one for the allocations of the others. Their names fit the smallest limit. */
enum { MIN_LANES = 2 };
/* A full buffer is more than half used, so its header adds less than one part in this many. */
enum { BYTES_PER_HEADER_BYTE = SPALL_BUFFER_SIZE / 2 / SPALL_BUFFER_HEADER_SIZE };

static const struct lane *lane_at(const struct spall_rows *rows, guint index)
{
    return &g_array_index(rows->lanes.lanes, struct lane, index);
}

static uint64_t name_size(size_t length)
{
    return SPALL_BUFFER_HEADER_SIZE + 2 + MIN(length, SPALL_MAX_TEXT);
}

/* The header, the names, and the header of each lane's last buffer. */
static uint64_t overhead_of(const struct spall_rows *rows)
{
    uint64_t size = SPALL_HEADER_SIZE + (uint64_t)rows->lanes.lanes->len * SPALL_BUFFER_HEADER_SIZE;
    if (rows->is_native)
        return size + sizeof(uint16_t) + strlen(rows->program);
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < rows->lanes.lanes->len; i++) {
        const struct lane *lane = lane_at(rows, i);
        size += name_size(strlen(lane->thread_name));
        if (g_hash_table_add(named, GUINT_TO_POINTER(lane->pid)))
            size += name_size(strlen(lane->process_name) + MAX_REMARK_LENGTH);
    }
    return size;
}

void spall_rows_assign(struct spall_rows *rows, const struct timeline *timeline, bool is_native, uint64_t limit,
                       uint64_t event_bytes)
{
    GPtrArray *threads = timeline_threads(timeline);
    const struct recorded_module *program = timeline->capture ? capture_program(timeline->capture) : NULL;
    limit = MIN(limit, INT64_MAX);
    limit -= limit / BYTES_PER_HEADER_BYTE;
    *rows = (struct spall_rows){
        .is_native = is_native,
        .program = program && strlen(program->identity.path) < limit - limit / 4 ? program->identity.path : "",
        .program_address = program ? program->note.start : 0,
        .max_lanes = SPALL_MAX_LANES};
    lanes_assign(&rows->lanes, threads, rows->max_lanes);
    uint64_t overhead = rows->full_overhead = overhead_of(rows);
    while (overhead > limit / 2 && overhead + event_bytes > limit && rows->lanes.lanes->len > MIN_LANES) {
        rows->max_lanes = MAX(rows->lanes.lanes->len * 3 / 4, MIN_LANES);
        lanes_clear(&rows->lanes);
        lanes_assign(&rows->lanes, threads, rows->max_lanes);
        overhead = overhead_of(rows);
    }
    rows->room = limit - MIN(overhead, limit);
    rows->unfinished_threads = g_new0(uint32_t, rows->lanes.lanes->len);
    for (guint i = 0; i < threads->len; i++)
        if (rows->lanes.of_thread[i] != NO_LANE)
            rows->unfinished_threads[rows->lanes.of_thread[i]]++;
}

uint64_t spall_rows_limit_for(const struct spall_rows *rows, uint64_t room)
{
    uint64_t size = room + rows->full_overhead;
    return size + size / (BYTES_PER_HEADER_BYTE - 1) + 1;
}

static void write_names(const struct spall_rows *rows, struct output *output, const char *remark)
{
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < rows->lanes.lanes->len; i++) {
        const struct lane *lane = lane_at(rows, i);
        spall_write_name(output, lane->pid, lane->tid, false, text_of(lane->thread_name));
    }
    for (guint i = 0; i < rows->lanes.lanes->len; i++) {
        const struct lane *lane = lane_at(rows, i);
        g_autofree char *name = g_strconcat(lane->process_name, remark, NULL);
        if (g_hash_table_add(named, GUINT_TO_POINTER(lane->pid)))
            spall_write_name(output, lane->pid, lane->tid, true, text_of(name));
    }
}

void spall_rows_start(struct spall_rows *rows, struct output *output, const char *remark)
{
    if (rows->is_native) {
        spall_write_native_header(output, rows->program, rows->program_address);
    } else {
        spall_write_header(output);
        write_names(rows, output, remark);
    }
    rows->writers = g_new(struct spall_lane, rows->lanes.lanes->len);
    g_autoptr(GHashTable) native_ids = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < rows->lanes.lanes->len; i++) {
        struct spall_lane *writer = &rows->writers[i];
        *writer = (struct spall_lane){
            .output = output, .pid = lane_at(rows, i)->pid, .tid = lane_at(rows, i)->tid, .is_native = rows->is_native};
        while (rows->is_native && !g_hash_table_add(native_ids, GUINT_TO_POINTER(writer->tid)))
            writer->tid += REPEATED_ID_STEP;
    }
}

/* Threads that share a lane share its buffers too, so that their headers do not grow with the number of threads. */
void spall_rows_end_thread(struct spall_rows *rows, const struct recorded_thread *thread)
{
    uint32_t lane = rows->lanes.of_thread[thread->index];
    if (lane != NO_LANE && --rows->unfinished_threads[lane] == 0)
        spall_lane_flush(&rows->writers[lane]);
}

void spall_rows_add_diagnostics(const struct spall_rows *rows, struct diagnostics *diagnostics)
{
    const char *cause =
        rows->max_lanes < SPALL_MAX_LANES ? "--max-spall-size leaves room for" : "the spall viewers show";
    if (rows->lanes.overflow_threads > 0)
        diagnostics_add_warning(diagnostics,
                                "%s at most %u threads, so the timeline left out the calls of %u more; their "
                                "allocations share one row",
                                cause, rows->max_lanes, rows->lanes.overflow_threads);
    else if (rows->lanes.are_shared)
        diagnostics_add_note(diagnostics, "%s at most %u threads, so threads that never overlap share rows", cause,
                             rows->max_lanes);
}

void spall_rows_clear(struct spall_rows *rows)
{
    lanes_clear(&rows->lanes);
    g_free(rows->writers);
    g_free(rows->unfinished_threads);
}
