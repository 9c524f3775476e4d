#include "tool/capture/leaks_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "format/file_names.h"
#include "tool/capture/formatting.h"
#include "tool/capture/sealed_file.h"

/* The time, the pause, the bytes scanned, is_at_exit, is_lower_bound, the failure, the steps, the blocks and the
 * links. The last two are pairs of varints. */
#define SCAN_TYPE "(tttbbaya(uyay)ayay)"

struct leak_scan *leak_scan_new(void)
{
    struct leak_scan *scan = g_new0(struct leak_scan, 1);
    scan->steps = g_array_new(FALSE, FALSE, sizeof(struct scan_step));
    scan->blocks = g_array_new(FALSE, FALSE, sizeof(struct scanned_block));
    scan->links = g_array_new(FALSE, FALSE, sizeof(struct lost_link));
    return scan;
}

void leak_scan_free(struct leak_scan *scan)
{
    if (!scan)
        return;
    g_array_unref(scan->steps);
    g_array_unref(scan->blocks);
    g_array_unref(scan->links);
    g_free(scan);
}

static void put_pair(GString *out, uint64_t first, uint64_t second)
{
    for (int i = 0; i < 2; i++) {
        uint64_t value = i ? second : first;
        for (; value >= 0x80; value >>= 7)
            g_string_append_c(out, (char)(value | 0x80));
        g_string_append_c(out, (char)value);
    }
}

static bool take_pair(struct text *in, uint64_t pair[2])
{
    for (int i = 0; i < 2; i++) {
        pair[i] = 0;
        for (unsigned shift = 0, byte = 0x80; byte & 0x80; shift += 7, in->length--) {
            if (in->length == 0 || shift >= 64)
                return false;
            byte = (uint8_t)*in->data++;
            pair[i] |= (uint64_t)(byte & 0x7f) << shift;
        }
    }
    return true;
}

static GVariant *bytes_to_variant(GString *bytes)
{
    g_autoptr(GBytes) taken = g_string_free_to_bytes(bytes);
    return g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, taken, TRUE);
}

static GVariant *encode(const struct leak_scan *scan)
{
    GVariantBuilder steps;
    g_variant_builder_init(&steps, G_VARIANT_TYPE("a(uyay)"));
    for (guint i = 0; i < scan->steps->len; i++) {
        const struct scan_step *step = &g_array_index(scan->steps, struct scan_step, i);
        g_variant_builder_add(&steps, "(uy^ay)", step->parent, step->state, step->name);
    }
    GString *blocks = g_string_new("");
    for (guint i = 0; i < scan->blocks->len; i++) {
        const struct scanned_block *block = &g_array_index(scan->blocks, struct scanned_block, i);
        put_pair(blocks, block->key - (i ? block[-1].key : 0), block->step);
    }
    GString *links = g_string_new("");
    for (guint i = 0; i < scan->links->len; i++) {
        const struct lost_link *link = &g_array_index(scan->links, struct lost_link, i);
        put_pair(links, link->from - (i ? link[-1].from : 0), link->from ^ link->to);
    }
    return g_variant_new("(tttbb^aya(uyay)@ay@ay)", scan->time_ns, scan->pause_ns, scan->scanned_bytes,
                         scan->is_at_exit, scan->is_lower_bound, scan->failure ? scan->failure : "", &steps,
                         bytes_to_variant(blocks), bytes_to_variant(links));
}

bool leaks_file_write(const char *directory_path, const char *image_name, const struct leak_scan *scan)
{
    struct leaks_file_name name = leaks_file_name(image_name);
    struct sealed_file file = {open(directory_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), name.text, LEAKS_MAGIC,
                               CAPTURE_VERSION};
    if (file.directory_fd < 0)
        return false;
    bool is_written = sealed_file_write(&file, encode(scan), true);
    int cause = errno;
    close(file.directory_fd);
    errno = cause;
    return is_written;
}

static struct text text_of_variant(GVariant *bytes)
{
    struct text text;
    text.data = g_variant_get_fixed_array(bytes, &text.length, 1);
    return text;
}

static bool decode_steps(struct leak_scan *scan, GVariantIter *steps)
{
    guint32 parent;
    guint8 state;
    for (const char *name; g_variant_iter_next(steps, "(uy^&ay)", &parent, &state, &name);) {
        if (parent > scan->steps->len || state >= BLOCK_STATES)
            return false;
        struct scan_step step = {parent, state, intern_field(name, MAX_TEXT_LENGTH)};
        g_array_append_val(scan->steps, step);
    }
    return true;
}

static bool decode_pairs(struct leak_scan *scan, struct text blocks, struct text links)
{
    uint64_t pair[2];
    for (struct scanned_block block = {0}; blocks.length > 0;) {
        if (!take_pair(&blocks, pair) || pair[1] >= scan->steps->len)
            return false;
        block = (struct scanned_block){block.key + pair[0], (uint32_t)pair[1]};
        g_array_append_val(scan->blocks, block);
    }
    for (struct lost_link link = {0}; links.length > 0;) {
        if (!take_pair(&links, pair))
            return false;
        link.from += pair[0];
        link.to = link.from ^ pair[1];
        g_array_append_val(scan->links, link);
    }
    return true;
}

static bool decode(struct leak_scan *scan, GVariant *contents)
{
    gboolean is_at_exit, is_lower_bound;
    const char *failure;
    g_autoptr(GVariantIter) steps = NULL;
    g_autoptr(GVariant) blocks = NULL;
    g_autoptr(GVariant) links = NULL;
    g_variant_get(contents, "(tttbb^&aya(uyay)@ay@ay)", &scan->time_ns, &scan->pause_ns, &scan->scanned_bytes,
                  &is_at_exit, &is_lower_bound, &failure, &steps, &blocks, &links);
    scan->is_at_exit = is_at_exit;
    scan->is_lower_bound = is_lower_bound;
    scan->failure = failure[0] ? intern_field(failure, MAX_TEXT_LENGTH) : NULL;
    return decode_steps(scan, steps) && decode_pairs(scan, text_of_variant(blocks), text_of_variant(links));
}

struct leak_scan *leaks_file_read(const struct process *process)
{
    g_autoptr(GVariant) contents = NULL;
    enum preamble_status status = sealed_file_read(
        process->capture->directory_fd, leaks_file_name(process->file_name).text, LEAKS_MAGIC, SCAN_TYPE, &contents);
    if (status == PREAMBLE_VALID && !contents)
        return NULL;
    struct leak_scan *scan = leak_scan_new();
    if (contents && decode(scan, contents))
        return scan;
    leak_scan_free(scan);
    scan = leak_scan_new();
    scan->failure = "the file with its result is damaged, or cannot be read";
    return scan;
}

bool leaks_file_copy(const struct process *process, const char *directory_path)
{
    struct leak_scan *scan = leaks_file_read(process);
    bool is_copied = !scan || leaks_file_write(directory_path, process->file_name, scan);
    leak_scan_free(scan);
    return is_copied;
}
