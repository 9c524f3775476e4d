#include "tool/export/spall_reader.h"

#include <math.h>

#include "tool/export/spall_writer.h"

enum { OLD_VERSION = 1, OLD_BEGIN_SIZE = 20, OLD_END_SIZE = 17, SPALL_PAD_SKIP = 7, MAX_ROWS = 1 << 17 };

static uint64_t number_at(const struct spall_file *file, size_t at, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, file->data + at, size);
    return value;
}

static double real_at(const struct spall_file *file, size_t at)
{
    double value;
    memcpy(&value, file->data + at, sizeof value);
    return value;
}

/* Gives up on the rest of the buffer if there are not `size` more bytes in it. */
static bool has_room(struct spall_cursor *cursor, size_t size)
{
    if (size <= cursor->end - cursor->at)
        return true;
    cursor->file->is_damaged = true;
    cursor->at = cursor->end;
    return false;
}

static bool take_number(struct spall_cursor *cursor, size_t size, uint64_t *value)
{
    if (!has_room(cursor, size))
        return false;
    *value = number_at(cursor->file, cursor->at, size);
    cursor->at += size;
    return true;
}

static bool take_text(struct spall_cursor *cursor, size_t length, struct text *text)
{
    if (!has_room(cursor, length))
        return false;
    *text = (struct text){(const char *)cursor->file->data + cursor->at, length};
    cursor->at += length;
    return true;
}

static bool take_texts(struct spall_cursor *cursor, size_t name_size, size_t args_size, struct spall_event *event)
{
    uint64_t name_length, args_length;
    return take_number(cursor, name_size, &name_length) && take_number(cursor, args_size, &args_length) &&
           take_text(cursor, name_length, &event->name) && take_text(cursor, args_length, &event->args);
}

/* Each take_ function below consumes one item, and returns true if it was a begin or end event. */

static bool take_manual(struct spall_cursor *cursor, struct spall_event *event)
{
    uint8_t type = cursor->file->data[cursor->at++];
    uint64_t length;
    struct text skipped;
    event->is_begin = type == SPALL_BEGIN;
    if (type == SPALL_BEGIN || type == SPALL_END)
        return take_number(cursor, 8, &event->ticks) && (!event->is_begin || take_texts(cursor, 1, 1, event));
    if (type != SPALL_NAME_PROCESS && type != SPALL_NAME_THREAD && type != SPALL_PAD_SKIP)
        return has_room(cursor, SIZE_MAX);
    if (take_number(cursor, type == SPALL_PAD_SKIP ? 4 : 1, &length))
        take_text(cursor, length,
                  type == SPALL_PAD_SKIP      ? &skipped
                  : type == SPALL_NAME_THREAD ? &cursor->row->name
                                              : &cursor->file->process_name);
    return false;
}

static bool take_native(struct spall_cursor *cursor, struct spall_event *event)
{
    unsigned tag = cursor->file->data[cursor->at++];
    unsigned kind = tag >> 6;
    uint64_t elapsed, change, caller;
    if (kind > NATIVE_NAMED_BEGIN || (kind == NATIVE_NAMED_BEGIN && (tag >> 4 & 3) != 1))
        return has_room(cursor, SIZE_MAX);
    if (!take_number(cursor, 1U << (tag >> (kind == NATIVE_NAMED_BEGIN ? 2 : 4) & 3), &elapsed))
        return false;
    event->ticks = cursor->ticks += elapsed;
    event->is_begin = kind != NATIVE_END;
    if (kind != NATIVE_CALL_BEGIN)
        return kind == NATIVE_END || take_texts(cursor, 1 + (tag >> 1 & 1), 1 + (tag & 1), event);
    if (!take_number(cursor, 1U << (tag >> 2 & 3), &change) || !take_number(cursor, 1U << (tag & 3), &caller))
        return false;
    event->function = cursor->function ^= change;
    return true;
}

/* Version 1 has no buffers: each event has its pid and tid, as one 64-bit key. */
static bool take_old(struct spall_cursor *cursor, struct spall_event *event, uint64_t *key)
{
    uint8_t type = cursor->file->data[cursor->at];
    event->is_begin = type == SPALL_BEGIN;
    if (!has_room(cursor, event->is_begin ? OLD_BEGIN_SIZE : type == SPALL_END ? OLD_END_SIZE : SIZE_MAX))
        return false;
    cursor->at += 1 + event->is_begin;
    *key = number_at(cursor->file, cursor->at, 8);
    double time = real_at(cursor->file, cursor->at + 8) * cursor->file->fraction_scale;
    event->ticks = time >= 0 && time < 0x1p63 ? (uint64_t)time : 0;
    cursor->at += 16;
    return !event->is_begin || take_texts(cursor, 1, 1, event);
}

static void enter_buffer(struct spall_cursor *cursor, size_t offset)
{
    const struct spall_file *file = cursor->file;
    if (file->version == OLD_VERSION) {
        cursor->at = offset;
        cursor->end = file->size;
        return;
    }
    cursor->at = offset + SPALL_BUFFER_HEADER_SIZE;
    cursor->end = MIN(cursor->at + number_at(file, offset, 4), file->size);
    cursor->ticks = number_at(file, offset + 8, 8);
    cursor->function = 0;
}

/* In version 1, a row's buffer ends at the first event of another row. */
static bool take_own_old(struct spall_cursor *cursor, struct spall_event *event)
{
    uint64_t key;
    if (take_old(cursor, event, &key) && key == ((uint64_t)cursor->row->tid << 32 | cursor->row->pid))
        return true;
    cursor->at = cursor->end;
    return false;
}

bool spall_cursor_next(struct spall_cursor *cursor, struct spall_event *event)
{
    const struct spall_file *file = cursor->file;
    const GArray *buffers = cursor->row->buffers;
    while (cursor->at < cursor->end || cursor->next_buffer < buffers->len) {
        *event = (struct spall_event){.name = text_of(""), .args = text_of("")};
        if (cursor->at >= cursor->end)
            enter_buffer(cursor, g_array_index(buffers, size_t, cursor->next_buffer++));
        else if ((file->version == OLD_VERSION ? take_own_old
                  : file->is_native            ? take_native
                                               : take_manual)(cursor, event))
            return true;
    }
    return false;
}

static bool add_buffer(struct spall_file *file, GHashTable *rows, uint32_t pid, uint32_t tid, size_t offset)
{
    void *key = GSIZE_TO_POINTER((uint64_t)pid * 0x100000001 ^ tid);
    struct spall_row *row = g_hash_table_lookup(rows, key);
    if (!row && file->rows->len == MAX_ROWS)
        return false;
    if (!row) {
        row = g_new(struct spall_row, 1);
        *row = (struct spall_row){pid, tid, text_of(""), g_array_new(FALSE, FALSE, sizeof offset)};
        g_hash_table_insert(rows, key, row);
        g_ptr_array_add(file->rows, row);
    }
    g_array_append_val(row->buffers, offset);
    return true;
}

static void find_buffers(struct spall_file *file, size_t at)
{
    g_autoptr(GHashTable) rows = g_hash_table_new(NULL, NULL);
    struct spall_cursor old = {file, .at = at, .end = file->size};
    struct spall_event event;
    for (uint64_t key, last_key = 0; file->version == OLD_VERSION && at < file->size && take_old(&old, &event, &key);
         at = old.at, last_key = key)
        if ((key != last_key || file->rows->len == 0) &&
            !add_buffer(file, rows, (uint32_t)key, (uint32_t)(key >> 32), at))
            break;
    while (file->version != OLD_VERSION && at + SPALL_BUFFER_HEADER_SIZE <= file->size) {
        uint32_t size = (uint32_t)number_at(file, at, 4);
        uint32_t pid = file->is_native ? 0 : (uint32_t)number_at(file, at + 8, 4);
        if (size > 0 && !add_buffer(file, rows, pid, (uint32_t)number_at(file, at + 4, 4), at))
            break;
        at += SPALL_BUFFER_HEADER_SIZE + (size_t)size;
    }
    file->is_damaged |= at != file->size;
}

bool spall_is_magic(const uint8_t *data, size_t size)
{
    uint64_t magic = 0;
    if (size >= sizeof magic)
        memcpy(&magic, data, sizeof magic);
    return magic == SPALL_MANUAL_MAGIC || magic == SPALL_NATIVE_MAGIC;
}

static bool read_header(struct spall_file *file, size_t *end, struct error *error)
{
    if (!spall_is_magic(file->data, file->size) || file->size < SPALL_HEADER_SIZE)
        return error_set(error, "it is not a spall file");
    file->is_native = number_at(file, 0, 8) == SPALL_NATIVE_MAGIC;
    file->version = number_at(file, 8, 8);
    if (file->version != SPALL_VERSION && (file->is_native || file->version != OLD_VERSION))
        return error_set(error, "it has version %llu of the %s spall format, which cannot be read",
                         (unsigned long long)file->version, file->is_native ? "native" : "manual");
    /* Version 1 counts in microseconds. Where one unit is longer than a nanosecond, its fractions matter. */
    file->ns_per_tick = real_at(file, 16) * (file->version == OLD_VERSION ? 1000 : 1);
    if (!isfinite(file->ns_per_tick) || file->ns_per_tick <= 0)
        return error_set(error, "its time unit is not a positive number");
    file->fraction_scale = file->version == OLD_VERSION && file->ns_per_tick > 1 ? file->ns_per_tick : 1;
    file->ns_per_tick /= file->fraction_scale;
    struct spall_cursor rest = {file, .at = SPALL_HEADER_SIZE, .end = file->size};
    uint64_t length;
    file->base_address = number_at(file, 24, 8);
    if (file->is_native && !(take_number(&rest, 2, &length) && take_text(&rest, length, &file->program)))
        return error_set(error, "it ends inside its header");
    *end = rest.at;
    return true;
}

static void free_row(void *row)
{
    g_array_unref(((struct spall_row *)row)->buffers);
    g_free(row);
}

bool spall_file_read(struct spall_file *file, const uint8_t *data, size_t size, struct error *error)
{
    *file = (struct spall_file){data,
                                size,
                                .program = text_of(""),
                                .process_name = text_of(""),
                                .rows = g_ptr_array_new_with_free_func(free_row),
                                .first_tick = UINT64_MAX};
    size_t at = 0;
    if (!read_header(file, &at, error))
        return false;
    find_buffers(file, at);
    for (guint i = 0; i < file->rows->len; i++) {
        struct spall_cursor cursor = {.file = file, .row = file->rows->pdata[i]};
        for (struct spall_event event; spall_cursor_next(&cursor, &event); file->event_count++) {
            file->first_tick = MIN(file->first_tick, event.ticks);
            file->last_tick = MAX(file->last_tick, event.ticks);
        }
    }
    return true;
}

void spall_file_clear(struct spall_file *file)
{
    g_clear_pointer(&file->rows, g_ptr_array_unref);
}
