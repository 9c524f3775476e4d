#include "tool/export/pprof_writer.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#define ZLIB_CONST
#include <zlib.h>

#include "pprof.pb-c.h"

enum { ONLY_MAPPING = 1, GZIP_WINDOW = 15 + 16, DEFAULT_MEMORY_LEVEL = 8 };

struct pprof_writer {
    GPtrArray *strings, *functions, *locations, *samples;
    GHashTable *string_ids, *function_ids, *location_ids;
    GArray *comments;
    GPtrArray *owned;
    double remainders[PPROF_VALUES];
    uint64_t size;
};

static void *keep(struct pprof_writer *writer, const void *value, size_t size)
{
    void *copy = g_memdup2(value, size);
    g_ptr_array_add(writer->owned, copy);
    return copy;
}

/* Counts one entry of a list in the profile: its tag, its length as a varint, and its contents. */
static void count_size(struct pprof_writer *writer, size_t size)
{
    writer->size += 1 + (g_bit_storage(size) + 6) / 7 + size;
}

static void add_message(struct pprof_writer *writer, GPtrArray *list, const ProtobufCMessage *message)
{
    g_ptr_array_add(list, keep(writer, message, message->descriptor->sizeof_message));
    count_size(writer, protobuf_c_message_get_packed_size(message));
}

static int64_t string_id(struct pprof_writer *writer, const char *text)
{
    void *id;
    if (!g_hash_table_lookup_extended(writer->string_ids, text, NULL, &id)) {
        char *copy = keep(writer, text, strlen(text) + 1);
        g_hash_table_insert(writer->string_ids, copy, id = GUINT_TO_POINTER(writer->strings->len));
        g_ptr_array_add(writer->strings, copy);
        count_size(writer, strlen(copy));
    }
    return GPOINTER_TO_UINT(id);
}

/* Returns the id of a pair of numbers. New pairs get consecutive ids from 1. */
static uint64_t pair_id(GHashTable *ids, uint64_t first, uint64_t second)
{
    void *key = GSIZE_TO_POINTER(first << 32 | (uint32_t)(second ^ first * 0x9e3779b1));
    if (!g_hash_table_contains(ids, key))
        g_hash_table_insert(ids, key, GUINT_TO_POINTER(g_hash_table_size(ids) + 1));
    return GPOINTER_TO_UINT(g_hash_table_lookup(ids, key));
}

static uint64_t location_id(struct pprof_writer *writer, const struct pprof_frame *frame)
{
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.name = string_id(writer, frame->function);
    function.file = string_id(writer, frame->file);
    function.id = pair_id(writer->function_ids, (uint64_t)function.name, (uint64_t)function.file);
    if (function.id > writer->functions->len)
        add_message(writer, writer->functions, &function.base);
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = pair_id(writer->location_ids, function.id, frame->line);
    if (location.id > writer->locations->len) {
        Pprof__Line line = PPROF__LINE__INIT;
        line.function = function.id;
        line.line = frame->line;
        void *kept = keep(writer, &line, sizeof line);
        location.mapping = ONLY_MAPPING;
        location.n_lines = 1;
        location.lines = keep(writer, (const void *)&kept, sizeof kept);
        add_message(writer, writer->locations, &location.base);
    }
    return location.id;
}

struct pprof_writer *pprof_start(void)
{
    struct pprof_writer *writer = g_new(struct pprof_writer, 1);
    *writer = (struct pprof_writer){g_ptr_array_new(),
                                    g_ptr_array_new(),
                                    g_ptr_array_new(),
                                    g_ptr_array_new(),
                                    g_hash_table_new(g_str_hash, g_str_equal),
                                    g_hash_table_new(NULL, NULL),
                                    g_hash_table_new(NULL, NULL),
                                    g_array_new(FALSE, FALSE, sizeof(int64_t)),
                                    g_ptr_array_new_with_free_func(g_free),
                                    {0},
                                    0};
    string_id(writer, "");
    return writer;
}

static void *make_label(struct pprof_writer *writer, const char *key, const char *text, uint64_t bytes)
{
    Pprof__Label label = PPROF__LABEL__INIT;
    label.key = string_id(writer, key);
    if (text) {
        label.text = string_id(writer, text);
    } else {
        label.number = (int64_t)bytes;
        label.unit = string_id(writer, "bytes");
    }
    return keep(writer, &label, sizeof label);
}

void pprof_add_sample(struct pprof_writer *writer, const struct pprof_sample *sample)
{
    int64_t values[PPROF_VALUES];
    for (int i = 0; i < PPROF_VALUES; i++) {
        /* Rounding each sample alone would bias the sums when many weights are just above 1. */
        double wanted = sample->values[i] > 0 ? MIN(sample->values[i], 0x1p62) + writer->remainders[i] : 0;
        values[i] = llround(wanted);
        if (sample->values[i] > 0)
            writer->remainders[i] = wanted - (double)values[i];
    }
    g_autofree uint64_t *locations = g_new(uint64_t, sample->frames->len);
    for (guint i = 0; i < sample->frames->len; i++)
        locations[i] = location_id(writer, &g_array_index(sample->frames, struct pprof_frame, i));
    void *labels[] = {make_label(writer, "type", sample->type, 0), make_label(writer, "thread", sample->thread, 0),
                      make_label(writer, "process", sample->process, 0),
                      make_label(writer, "bytes", NULL, sample->size)};
    Pprof__Sample message = PPROF__SAMPLE__INIT;
    message.n_locations = sample->frames->len;
    message.locations = keep(writer, locations, message.n_locations * sizeof *locations);
    message.n_values = PPROF_VALUES;
    message.values = keep(writer, values, sizeof values);
    message.n_labels = G_N_ELEMENTS(labels) - (sample->size == PPROF_MIXED_SIZE);
    message.labels = keep(writer, (const void *)labels, sizeof labels);
    add_message(writer, writer->samples, &message.base);
}

void pprof_add_comment(struct pprof_writer *writer, const char *text)
{
    int64_t id = string_id(writer, text);
    g_array_append_val(writer->comments, id);
}

static void write_gzipped(struct output *output, const uint8_t *data, size_t size)
{
    z_stream stream = {.next_in = data, .avail_in = (uInt)size};
    int result = size > UINT32_MAX ? Z_MEM_ERROR
                                   : deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW,
                                                  DEFAULT_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    while (result == Z_OK) {
        uint8_t piece[16 << 10];
        stream.next_out = piece;
        stream.avail_out = sizeof piece;
        result = deflate(&stream, Z_FINISH);
        output_write(output, piece, sizeof piece - stream.avail_out);
    }
    deflateEnd(&stream);
    if (result != Z_STREAM_END)
        output->error = ENOMEM;
}

static Pprof__Unit *make_unit(struct pprof_writer *writer, const char *name, const char *unit_name)
{
    Pprof__Unit unit = PPROF__UNIT__INIT;
    unit.name = string_id(writer, name);
    unit.unit = string_id(writer, unit_name);
    return keep(writer, &unit, sizeof unit);
}

void pprof_finish(struct pprof_writer *writer, struct output *output, uint64_t start_wall_ns, uint64_t duration_ns,
                  double period_bytes)
{
    Pprof__Unit *types[PPROF_VALUES] = {
        make_unit(writer, "alloc_objects", "count"), make_unit(writer, "alloc_space", "bytes"),
        make_unit(writer, "inuse_objects", "count"), make_unit(writer, "inuse_space", "bytes")};
    /* This mapping tells pprof that the profile is fully symbolized, so that it does not look for binaries. */
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = ONLY_MAPPING;
    mapping.has_functions = mapping.has_files = mapping.has_lines = mapping.has_inlined = 1;

    Pprof__Profile profile = PPROF__PROFILE__INIT;
    profile.n_sample_types = PPROF_VALUES;
    profile.sample_types = types;
    profile.default_sample_type = types[PPROF_ALLOC_SPACE]->name;
    profile.period_type = make_unit(writer, "space", "bytes");
    profile.period = llround(MIN(period_bytes, 0x1p62));
    profile.start_ns = (int64_t)start_wall_ns;
    profile.duration_ns = (int64_t)duration_ns;
    profile.n_mappings = 1;
    profile.mappings = (Pprof__Mapping *[]){&mapping};
    profile.n_comments = writer->comments->len;
    profile.comments = (void *)writer->comments->data;
#define SET_LIST(field) (profile.n_##field = writer->field->len, profile.field = (void *)writer->field->pdata)
    SET_LIST(samples);
    SET_LIST(locations);
    SET_LIST(functions);
    SET_LIST(strings);
    g_autofree uint8_t *packed = g_malloc(pprof__profile__get_packed_size(&profile));
    write_gzipped(output, packed, pprof__profile__pack(&profile, packed));
    pprof_discard(writer);
}

uint64_t pprof_size(const struct pprof_writer *writer)
{
    return writer->size;
}

void pprof_discard(struct pprof_writer *writer)
{
    GPtrArray *lists[] = {writer->strings, writer->functions, writer->locations, writer->samples, writer->owned};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_unref(lists[i]);
    g_hash_table_unref(writer->string_ids);
    g_hash_table_unref(writer->function_ids);
    g_hash_table_unref(writer->location_ids);
    g_array_unref(writer->comments);
    g_free(writer);
}
