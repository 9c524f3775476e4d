/* Seeded property tests of the capture's writer against its reader. */
#include "tests/unit/unit.h"

#include <unistd.h>

#include "os/file.h"
#include "tool/capture/block_scan.h"
#include "tool/capture/short_samples.h"

enum { SEEDS = 200, RECORDS = 300, MAX_TEST_FRAMES = 40, BLOCKS = 12 };

static char letters[MAX_TEXT_LENGTH];

struct written {
    struct record record;
    uint64_t frames[MAX_TEST_FRAMES];
    size_t end;
};

static struct text random_text(GRand *random)
{
    uint32_t length = random_below(random, random_below(random, 20) ? 20 : sizeof letters + 1);
    return (struct text){letters + random_below(random, (uint32_t)sizeof letters - length + 1), length};
}

static uint8_t *put_random_sample(GRand *random, uint8_t *out, struct record_state *coder, struct written *written)
{
    struct sample_record *sample = &written->record.allocation.sample;
    *sample = (struct sample_record){.id = random_word(random) | 1,
                                     .address = g_rand_boolean(random) ? 0 : random_word(random),
                                     .size = random_word(random),
                                     .task = g_rand_boolean(random) ? coder->task : random_word(random),
                                     .probability = g_rand_boolean(random) ? coder->probability
                                                                           : g_rand_double_range(random, 1e-9, 1),
                                     .type = random_text(random),
                                     .pool = random_text(random),
                                     .frames = written->frames,
                                     .frame_count = random_below(random, MAX_TEST_FRAMES + 1),
                                     .flags = g_rand_int(random) & SAMPLE_PUBLIC_FLAGS};
    for (uint32_t level = 0; level < sample->frame_count; level++)
        written->frames[sample->frame_count - 1 - level] = random_below(random, 8) ? level : random_word(random);
    uint8_t *end = record_put_sample(out, coder, written->record.ticks, sample);
    assert_true((size_t)(end - out) <= record_sample_room(sample));
    return end;
}

static struct usage_record random_usage(GRand *random)
{
    uint64_t length_ns = random_word(random) >> 4, faults = g_rand_int(random);
    return (struct usage_record){length_ns,  length_ns / 3,      random_word(random) >> 4, faults,
                                 faults / 5, g_rand_int(random), g_rand_int(random),       g_rand_boolean(random)};
}

static uint8_t *put_random(GRand *random, uint8_t *out, struct record_state *coder, struct written *written)
{
    struct record *record = &written->record;
    record->kind = (enum record_kind)random_below(random, RECORD_KINDS);
    uint64_t ticks = record->ticks = coder->ticks + (random_word(random) >> 28);
    switch (record->kind) {
    case RECORD_ENTER:
    case RECORD_REENTER:
        record->function = coder->function + (g_rand_boolean(random) ? random_word(random) : -random_word(random));
        return record_put_enter(out, coder, ticks, record->function, record->kind == RECORD_REENTER);
    case RECORD_BEGIN:
    case RECORD_REBEGIN:
        record->begin.name = random_text(random);
        record->begin.args = random_text(random);
        return record_put_begin(out, coder, ticks, record->begin.name, record->begin.args,
                                record->kind == RECORD_REBEGIN);
    case RECORD_END:
        record->end.how = (enum span_end)random_below(random, SPAN_SPLIT);
        record->end.above = random_below(random, 2) * random_below(random, 300);
        return record_put_end(out, coder, ticks, record->end.how, record->end.above);
    case RECORD_ALLOCATION:
        return put_random_sample(random, out, coder, written);
    case RECORD_POSITION:
        record->position.address = random_word(random);
        record->position.inlined = random_below(random, MAX_INLINED_SPANS + 1);
        return record_put_position(out, coder, ticks, record->position.address, record->position.inlined);
    case RECORD_RECALL:
        record->ticks = coder->ticks;
        return record_put_recall(out, coder, record->recalled_count = random_below(random, MAX_CALL_DEPTH));
    case RECORD_ORIGIN:
        record->ticks = coder->ticks;
        record->origin =
            (struct sample_origin){random_word(random), g_rand_int(random) % SAMPLE_STREAM_BIT, g_rand_int(random)};
        return record_put_origin(out, coder, record->origin);
    case RECORD_USAGE:
        record->usage.gap_ticks = random_word(random) >> 28;
        record->usage.counts = random_usage(random);
        return record_put_usage(out, coder, ticks, record->usage.gap_ticks, &record->usage.counts);
    case RECORD_FREE:
        return record_put_free(out, coder, ticks, record->freed_id = random_word(random));
    default:
        return record_put_stall(out, coder, ticks, record->stall_ticks = random_word(random) >> 28);
    }
}

static bool same_text(struct text a, struct text b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

static bool same_record(const struct record *a, const struct record *b)
{
    const struct sample_record *x = &a->allocation.sample;
    const struct sample_record *y = &b->allocation.sample;
    if (a->kind != b->kind || a->ticks != b->ticks)
        return false;
    if (a->kind == RECORD_BEGIN || a->kind == RECORD_REBEGIN)
        return same_text(a->begin.name, b->begin.name) && same_text(a->begin.args, b->begin.args);
    if (a->kind == RECORD_POSITION)
        return a->position.address == b->position.address && a->position.inlined == b->position.inlined;
    if (a->kind == RECORD_USAGE)
        return a->usage.gap_ticks == b->usage.gap_ticks &&
               memcmp(&a->usage.counts, &b->usage.counts, offsetof(struct usage_record, has_other_gap) + 1) == 0;
    if (a->kind == RECORD_RECALL)
        return a->recalled_count == b->recalled_count;
    if (a->kind == RECORD_ORIGIN)
        return memcmp(&a->origin, &b->origin, sizeof a->origin) == 0;
    if (a->kind == RECORD_END)
        return a->end.how == b->end.how && a->end.above == b->end.above;
    if (a->kind == RECORD_ALLOCATION)
        return x->id == y->id && x->address == y->address && x->size == y->size && x->task == y->task &&
               x->probability == y->probability && x->flags == y->flags && same_text(x->type, y->type) &&
               same_text(x->pool, y->pool) && x->frame_count == y->frame_count &&
               memcmp(x->frames, y->frames, x->frame_count * sizeof *x->frames) == 0;
    return a->function == b->function; /* which is also the freed id, and the stall */
}

TEST(records_come_back_and_a_cut_yields_exactly_the_whole_ones)
{
    static uint8_t bytes[RECORDS * 3 * MAX_TEXT_LENGTH];
    static struct written written[RECORDS];
    static struct record_state coder;
    static struct record_reader reader;
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        for (size_t i = 0; i < sizeof letters; i++)
            letters[i] = (char)g_rand_int(random);
        uint64_t base = random_word(random) / 2;
        record_state_reset(&coder, base);
        size_t size = 0;
        for (int i = 0; i < RECORDS; i++)
            size = written[i].end = (size_t)(put_random(random, bytes + size, &coder, &written[i]) - bytes);

        size_t length = seed % 2 ? size : 1 + random_below(random, (uint32_t)size);
        g_autofree uint8_t *exact_fit = g_memdup2(bytes, length);
        struct record record;
        record_reader_start(&reader, exact_fit, length, base);
        int count = 0;
        for (; count < RECORDS && written[count].end <= length; count++)
            assert_true(record_read(&reader, &record) && same_record(&record, &written[count].record));
        assert_false(record_read(&reader, &record));
        assert_int_equal(reader.is_malformed, count == 0 || written[count - 1].end != length);
    }
}

struct numbered_model {
    struct block_extent last_blocks[STACK_NUMBERS];
    uint32_t count;
};

/* A number whose length is anywhere from 0 to `bits`. */
static uint64_t random_amount(GRand *random, uint32_t bits)
{
    return (uint64_t)g_rand_int(random) << 32 >> 1 >> (63 - random_below(random, bits + 1));
}

static uint8_t *put_at_rate_1(GRand *random, uint8_t *out, struct record_state *coder, struct numbered_model *model,
                              struct record *record)
{
    *record = (struct record){.kind = RECORD_FREE, .ticks = coder->ticks + random_amount(random, 16)};
    uint64_t distance = g_rand_boolean(random) ? random_amount(random, 31) : -random_amount(random, 31);
    if (random_below(random, 4) == 0) {
        record->freed_id = (g_rand_boolean(random) ? coder->sample_id : coder->freed_id) + distance;
        return record_put_free(out, coder, record->ticks, record->freed_id);
    }
    record->kind = RECORD_ALLOCATION;
    record->allocation.is_repeat = model->count > 0 && g_rand_boolean(random);
    uint32_t number = record->allocation.is_repeat ? random_below(random, model->count) : model->count % STACK_NUMBERS;
    struct block_extent *last = &model->last_blocks[number];
    struct block_extent block = {(last->address + distance * (random_below(random, 9) ? 16 : 1)) % (UINT64_C(1) << 48),
                                 g_rand_boolean(random) ? last->size : random_amount(random, 24)};
    record->allocation.stack_number = number;
    record->allocation.sample = (struct sample_record){coder->sample_id + 1, block.address, block.size,
                                                       .probability = 1, .flags = SAMPLE_NUMBERED};
    if (record->allocation.is_repeat)
        return record_put_repeat(out, coder, record->ticks, number, last, block);
    out = record_put_sample(out, coder, record->ticks, &record->allocation.sample);
    assert_int_equal(record_number_stack(coder), number);
    model->count = number + 1;
    *last = block;
    return out;
}

TEST(short_samples_come_back_also_when_the_numbers_run_out)
{
    enum { COUNT = 4 * STACK_NUMBERS };
    static uint8_t bytes[COUNT * RECORD_ROOM];
    static struct record written[COUNT];
    static size_t ends[COUNT];
    static struct numbered_model model;
    static struct record_state coder;
    static struct record_reader reader;
    for (guint32 seed = 0; seed < 20; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        record_state_reset(&coder, 0);
        model.count = 0;
        for (size_t i = 0, size = 0; i < COUNT; i++)
            size = ends[i] = (size_t)(put_at_rate_1(random, bytes + size, &coder, &model, &written[i]) - bytes);
        size_t length = ends[COUNT - 1] - seed;
        g_autofree uint8_t *exact_fit = g_memdup2(bytes, length);
        record_reader_start(&reader, exact_fit, length, 0);
        struct record got;
        for (size_t i = 0; i < COUNT && ends[i] <= length; i++) {
            const struct record *expected = &written[i];
            assert_true(record_read(&reader, &got) && got.kind == expected->kind && got.ticks == expected->ticks);
            if (got.kind == RECORD_FREE) {
                assert_int_equal(got.freed_id, expected->freed_id);
                continue;
            }
            assert_int_equal(got.allocation.is_repeat, expected->allocation.is_repeat);
            assert_int_equal(got.allocation.stack_number, expected->allocation.stack_number);
            assert_memory_equal(&got.allocation.sample, &expected->allocation.sample,
                                offsetof(struct sample_record, task));
        }
        assert_false(record_read(&reader, &got));
    }
}

TEST(a_repeat_of_a_stack_that_has_no_number_is_malformed)
{
    static struct record_state coder;
    static struct record_reader reader;
    uint8_t bytes[RECORD_ROOM];
    struct record record;
    uint8_t *end = record_put_repeat(bytes, &coder, 1, 0, &(struct block_extent){0}, (struct block_extent){16, 8});
    record_reader_start(&reader, bytes, (size_t)(end - bytes), 0);
    assert_true(!record_read(&reader, &record) && reader.is_malformed);
}

TEST(a_tiny_call_takes_six_bytes)
{
    static struct record_state coder = {.function = 0x401000};
    uint8_t bytes[32];
    uint8_t *end = record_put_end(record_put_enter(bytes, &coder, 30, 0x400f00, false), &coder, 60, SPAN_RETURNED, 0);
    assert_int_equal(end - bytes, 6);
}

static GByteArray *make_image(GRand *random, size_t starts[BLOCKS + 1])
{
    GByteArray *file = g_byte_array_set_size(g_byte_array_new(), HEADER_PAGE_SIZE);
    memset(file->data, 0, file->len);
    for (uint32_t i = 0; i < BLOCKS; i++) {
        uint64_t payload[8];
        for (size_t word = 0; word < G_N_ELEMENTS(payload); word++)
            payload[word] = random_word(random);
        struct block_header block = {.kind = BLOCK_CHUNK, .stream = 1, .sequence = i};
        block_seal(&block, payload, sizeof *payload * (1 + random_below(random, 8)));
        starts[i] = file->len;
        g_byte_array_append(g_byte_array_append(file, (void *)&block, sizeof block), (void *)payload, block.length);
    }
    struct image_header *header = (void *)file->data;
    header->committed_size = starts[BLOCKS] = file->len;
    preamble_seal(&header->preamble, IMAGE_MAGIC, IMAGE_FIXED_SIZE);
    return file;
}

/* A bit for each chunk that can be read. */
static unsigned valid_chunks(const uint8_t *bytes, size_t size)
{
    int fd = os_scratch_file();
    assert_true(os_write(fd, bytes, size));
    struct image_index index;
    image_index_read(&index, -1, "", fd, false, false);
    unsigned found = 0;
    for (guint i = 0; i < index.blocks->len; i++) {
        const struct block_entry *chunk = &g_array_index(index.blocks, struct block_entry, i);
        uint8_t payload[64];
        found |= (unsigned)block_read_payload(fd, chunk, payload) << chunk->header.sequence;
    }
    image_index_clear(&index);
    close(fd);
    return found;
}

TEST(any_cut_or_flip_costs_only_the_chunks_that_it_touches)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    size_t starts[BLOCKS + 1];
    g_autoptr(GByteArray) file = make_image(random, starts);
    const unsigned all = (1U << BLOCKS) - 1;
    unsigned block = 0;
    for (size_t at = 0; at < file->len; at++) {
        block += at == starts[block + 1];
        assert_int_equal(valid_chunks(file->data, at), (1U << block) - 1);
        uint8_t flip = (uint8_t)(1U << random_below(random, 8));
        file->data[at] ^= flip;
        assert_int_equal(valid_chunks(file->data, file->len), at < starts[0] ? all : all & ~(1U << block));
        file->data[at] ^= flip;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_come_back_and_a_cut_yields_exactly_the_whole_ones),
        cmocka_unit_test(short_samples_come_back_also_when_the_numbers_run_out),
        cmocka_unit_test(a_repeat_of_a_stack_that_has_no_number_is_malformed),
        cmocka_unit_test(a_tiny_call_takes_six_bytes),
        cmocka_unit_test(any_cut_or_flip_costs_only_the_chunks_that_it_touches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
