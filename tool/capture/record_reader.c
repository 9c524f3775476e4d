#include "tool/capture/record_reader.h"

#include "tool/capture/short_samples.h"

/* No real sampler has a lower probability, and the weights of such samples would overflow a sum. */
#define MIN_PROBABILITY 1e-18

void record_reader_start(struct record_reader *reader, const uint8_t *payload, size_t length, uint64_t base_ticks)
{
    reader->next = payload;
    reader->end = payload + length;
    reader->is_malformed = false;
    reader->numbered_stacks = 0;
    record_state_reset(&reader->state, base_ticks);
}

/* After this every read returns zero, so callers need to check for errors only once. */
static uint64_t reject(struct record_reader *reader)
{
    reader->is_malformed = true;
    reader->next = reader->end;
    return 0;
}

static OS_NOINLINE uint64_t get_any_varint(struct record_reader *reader)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && reader->next < reader->end; shift += 7) {
        uint8_t byte = *reader->next++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    return reject(reader);
}

static OS_ALWAYS_INLINE uint64_t get_varint(struct record_reader *reader)
{
    const uint8_t *at = reader->next;
    if (UNLIKELY(reader->end - at < 2))
        return get_any_varint(reader);
    /* One-byte and two-byte values are about equally common, so a branch on the length would often be mispredicted. */
    unsigned first = at[0], second = at[1] & (0 - (first >> 7));
    if (UNLIKELY(second >= 0x80))
        return get_any_varint(reader);
    reader->next = at + 1 + (first >> 7);
    return (first & 0x7f) | second << 7;
}

/* For flags and counts, which nearly always take one byte. */
static OS_ALWAYS_INLINE uint64_t get_at_most(struct record_reader *reader, uint64_t limit)
{
    uint64_t value =
        LIKELY(reader->next < reader->end && *reader->next < 0x80) ? *reader->next++ : get_any_varint(reader);
    return LIKELY(value <= limit) ? value : reject(reader);
}

static OS_ALWAYS_INLINE uint64_t get_difference(struct record_reader *reader, uint64_t previous)
{
    return previous + record_unzigzag(get_varint(reader));
}

static struct text get_bytes(struct record_reader *reader, size_t length)
{
    if (length > (size_t)(reader->end - reader->next))
        length = reject(reader);
    struct text text = {(const char *)reader->next, length};
    reader->next += length;
    return text;
}

static struct text get_text(struct record_reader *reader)
{
    return get_bytes(reader, get_at_most(reader, MAX_TEXT_LENGTH));
}

static void get_frames(struct record_reader *reader, struct record *record)
{
    struct record_state *state = &reader->state;
    uint32_t shared = (uint32_t)get_at_most(reader, state->frame_count);
    uint32_t count = shared + (uint32_t)get_at_most(reader, MAX_BACKTRACE_FRAMES - shared);
    uint64_t *past_outermost = state->frames + MAX_BACKTRACE_FRAMES;
    uint64_t neighbour = shared ? *(past_outermost - shared) : 0;
    for (uint32_t level = shared; level < count; level++)
        *(past_outermost - 1 - level) = neighbour = get_difference(reader, neighbour);
    state->frame_count = count;
    record->allocation.shared_frames = shared;
    record->allocation.sample.frames = past_outermost - count;
    record->allocation.sample.frame_count = count;
}

static void number_stack(struct record_reader *reader, struct record *record)
{
    const struct sample_record *sample = &record->allocation.sample;
    if (sample->flags != SAMPLE_NUMBERED || sample->probability != 1 || sample->type.length || sample->pool.length ||
        sample->size > SHORT_MAX_SIZE)
        reject(reader);
    uint32_t number = record->allocation.stack_number = record_number_stack(&reader->state);
    reader->last_blocks[number] = (struct block_extent){sample->address, sample->size};
    reader->numbered_stacks = number + 1;
}

static void get_sample(struct record_reader *reader, struct record *record)
{
    struct record_state *state = &reader->state;
    struct sample_record *sample = &record->allocation.sample;
    uint64_t flags = get_at_most(reader, 2 * SAMPLE_NUMBERED - 1);
    sample->flags = flags & (SAMPLE_PUBLIC_FLAGS | SAMPLE_NUMBERED);
    sample->id = state->sample_id = get_difference(reader, state->sample_id);
    sample->size = get_varint(reader);
    if (flags & SAMPLE_NEW_PROBABILITY) {
        struct text bytes = get_bytes(reader, sizeof state->probability);
        memcpy(&state->probability, bytes.data, bytes.length);
    }
    if (flags & SAMPLE_NEW_TASK)
        state->task = get_difference(reader, state->task);
    sample->probability = state->probability;
    sample->task = state->task;
    sample->type = flags & SAMPLE_TYPED ? get_text(reader) : (struct text){"", 0};
    sample->pool = flags & SAMPLE_POOLED ? get_text(reader) : (struct text){"", 0};
    sample->address = flags &SAMPLE_ADDRESSED ? state->address = get_difference(reader, state->address) : 0;
    get_frames(reader, record);
    if (!(sample->probability >= MIN_PROBABILITY && sample->probability <= 1) || sample->id == 0)
        reject(reader);
    record->allocation.is_repeat = false;
    if (flags & SAMPLE_NUMBERED)
        number_stack(reader, record);
}

static bool get_short_sample(struct record_reader *reader, struct record *record)
{
    struct record_state *state = &reader->state;
    uint8_t padded[SHORT_SAMPLE_READ_SIZE] = {0};
    size_t left = (size_t)(reader->end - reader->next);
    const uint8_t *at = LIKELY(left >= sizeof padded) ? reader->next : memcpy(padded, reader->next, left);
    uint32_t size;
    if (is_short_free(at)) {
        size = short_free_decode(reader, at);
        record->kind = RECORD_FREE;
        record->freed_id = state->freed_id;
    } else {
        uint32_t number = short_sample_number(at);
        if (number >= reader->numbered_stacks)
            return reject(reader);
        size = short_allocation_decode(reader, at);
        record->kind = RECORD_ALLOCATION;
        record->allocation.is_repeat = true;
        record->allocation.stack_number = number;
        record->allocation.sample.id = state->sample_id;
        record->allocation.sample.address = reader->last_blocks[number].address;
        record->allocation.sample.size = reader->last_blocks[number].size;
    }
    if (size > left)
        return reject(reader);
    reader->next += size;
    uint32_t ticks = short_sample_ticks(at);
    record->ticks = state->ticks += ticks == SHORT_TICKS_FOLLOW ? get_varint(reader) : ticks;
    return !reader->is_malformed;
}

static OS_NOINLINE void get_usage(struct record_reader *reader, struct record *record)
{
    /* The limits keep sums and products of these from overflowing. */
    const uint64_t most_ns = UINT64_C(1) << 60, most_count = UINT64_C(1) << 40;
    struct usage_record *counts = &record->usage.counts;
    reader->state.ticks += record->usage.gap_ticks = get_varint(reader);
    counts->length_ns = get_at_most(reader, most_ns);
    counts->wait_ns = get_at_most(reader, counts->length_ns);
    counts->own_ns = get_at_most(reader, most_ns);
    counts->faults = get_at_most(reader, most_count);
    counts->major_faults = get_at_most(reader, counts->faults);
    counts->blocks = get_at_most(reader, most_count);
    uint64_t last = get_at_most(reader, most_count);
    counts->preemptions = last >> 1;
    counts->has_other_gap = last & 1;
}

bool record_read_general(struct record_reader *reader, struct record *record)
{
    if (reader->next == reader->end)
        return false;
    if (is_short_sample(reader->next))
        return get_short_sample(reader, record);
    struct record_state *state = &reader->state;
    uint8_t head = *reader->next++;
    if ((head & TAG_GENERAL) != TAG_GENERAL || head >> TAG_BITS >= RECORD_KINDS)
        return reject(reader);
    record->kind = (enum record_kind)(head >> TAG_BITS);
    record->ticks = state->ticks += get_varint(reader);
    switch (record->kind) {
    case RECORD_ENTER:
    case RECORD_REENTER:
        record->function = state->function = get_difference(reader, state->function);
        break;
    case RECORD_BEGIN:
    case RECORD_REBEGIN:
        record->begin.name = get_text(reader);
        record->begin.args = get_text(reader);
        break;
    case RECORD_END: {
        uint64_t fields = get_at_most(reader, (uint64_t)MAX_CALL_DEPTH << 2);
        record->end.how = (enum span_end)(fields & 3);
        record->end.above = (uint32_t)(fields >> 2);
        break;
    }
    case RECORD_ALLOCATION:
        get_sample(reader, record);
        break;
    case RECORD_POSITION:
        record->position.address = get_difference(reader, state->function);
        record->position.inlined = (uint32_t)get_at_most(reader, MAX_INLINED_SPANS);
        break;
    case RECORD_FREE:
        record->freed_id = state->freed_id = get_difference(reader, state->sample_id);
        break;
    case RECORD_USAGE:
        get_usage(reader, record);
        break;
    case RECORD_RECALL:
        record->recalled_count = (uint32_t)get_at_most(reader, MAX_CALL_DEPTH);
        break;
    case RECORD_ORIGIN:
        record->origin.ticks = get_varint(reader);
        record->origin.stream = (uint32_t)get_at_most(reader, SAMPLE_STREAM_BIT - 1);
        record->origin.thread_id = (uint32_t)get_at_most(reader, UINT32_MAX);
        break;
    default:
        record->stall_ticks = get_varint(reader);
        state->ticks += record->stall_ticks;
    }
    return !reader->is_malformed;
}
