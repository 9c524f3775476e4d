#include "format/record_writer.h"

#include "os/compiler.h"

OS_NOINLINE uint8_t *record_put_varint(uint8_t *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

static OS_ALWAYS_INLINE uint8_t *put_varint(uint8_t *out, uint64_t value)
{
    if (UNLIKELY(value >= 0x80))
        return record_put_varint(out, value);
    *out = (uint8_t)value;
    return out + 1;
}

/* Branch-free, because whether a size or a time takes one byte or two is unpredictable. */
static OS_ALWAYS_INLINE uint8_t *put_amount(uint8_t *out, uint64_t value)
{
    if (UNLIKELY(value >= 1 << 14))
        return record_put_varint(out, value);
    uint32_t has_second = value >= 0x80;
    uint16_t bytes = (uint16_t)(value + (value & 0x3f80) + (has_second << 7));
    memcpy(out, &bytes, sizeof bytes);
    return out + 1 + has_second;
}

static inline uint8_t *put_difference(uint8_t *out, uint64_t *previous, uint64_t value)
{
    uint64_t difference = value - *previous;
    *previous = value;
    return put_amount(out, record_zigzag(difference));
}

static uint8_t *put_text(uint8_t *out, struct text text)
{
    out = put_varint(out, text.length);
    if (text.length)
        memcpy(out, text.data, text.length);
    return out + text.length;
}

static inline uint8_t *put_start(uint8_t *out, struct record_state *state, enum record_kind kind, uint64_t ticks)
{
    uint64_t elapsed = record_advance(state, ticks);
    *out++ = (uint8_t)(kind << TAG_BITS | TAG_GENERAL);
    return put_amount(out, elapsed);
}

uint8_t *record_put_enter(uint8_t *out, struct record_state *state, uint64_t ticks, uint64_t function, bool resumed)
{
    if (!resumed && record_fits_short_enter(state, ticks, function))
        return record_put_short_enter(out, state, ticks, function);
    out = put_start(out, state, resumed ? RECORD_REENTER : RECORD_ENTER, ticks);
    return put_difference(out, &state->function, function);
}

uint8_t *record_put_begin(uint8_t *out, struct record_state *state, uint64_t ticks, struct text name, struct text args,
                          bool resumed)
{
    out = put_start(out, state, resumed ? RECORD_REBEGIN : RECORD_BEGIN, ticks);
    return put_text(put_text(out, name), args);
}

uint8_t *record_put_end(uint8_t *out, struct record_state *state, uint64_t ticks, enum span_end how, uint32_t above)
{
    if (how == SPAN_RETURNED && above == 0 && record_fits_short_exit(state, ticks))
        return record_put_short_exit(out, state, ticks);
    return put_varint(put_start(out, state, RECORD_END, ticks), (uint64_t)above << 2 | how);
}

/* Writes only the inner frames that the last backtrace does not share, outermost first. */
static uint8_t *put_frames(uint8_t *out, struct record_state *state, const struct sample_record *sample)
{
    const uint64_t *frames = sample->frames;
    uint32_t count = sample->frame_count;
    uint64_t *outermost = &state->frames[MAX_BACKTRACE_FRAMES - 1];
    uint32_t comparable = count < state->frame_count ? count : state->frame_count;
    uint32_t shared = sample->known_shared < comparable ? sample->known_shared : comparable;
    while (shared < comparable && frames[count - 1 - shared] == *(outermost - shared))
        shared++;
    out = put_varint(put_varint(out, shared), count - shared);
    uint64_t neighbour = shared ? *(outermost - (shared - 1)) : 0;
    for (uint32_t level = shared; level < count; level++) {
        out = put_difference(out, &neighbour, frames[count - 1 - level]);
        *(outermost - level) = neighbour;
    }
    state->frame_count = count;
    return out;
}

uint8_t *record_put_sample(uint8_t *out, struct record_state *state, uint64_t ticks, const struct sample_record *sample)
{
    unsigned flags = sample->flags | (sample->probability != state->probability ? SAMPLE_NEW_PROBABILITY : 0) |
                     (sample->task != state->task ? SAMPLE_NEW_TASK : 0) | (sample->type.length ? SAMPLE_TYPED : 0) |
                     (sample->pool.length ? SAMPLE_POOLED : 0) | (sample->address ? SAMPLE_ADDRESSED : 0);
    out = put_varint(put_start(out, state, RECORD_ALLOCATION, ticks), flags);
    out = put_amount(put_difference(out, &state->sample_id, sample->id), sample->size);
    if (flags & SAMPLE_NEW_PROBABILITY) {
        state->probability = sample->probability;
        memcpy(out, &sample->probability, sizeof sample->probability);
        out += sizeof sample->probability;
    }
    if (flags & SAMPLE_NEW_TASK)
        out = put_difference(out, &state->task, sample->task);
    if (flags & SAMPLE_TYPED)
        out = put_text(out, sample->type);
    if (flags & SAMPLE_POOLED)
        out = put_text(out, sample->pool);
    if (flags & SAMPLE_ADDRESSED)
        out = put_difference(out, &state->address, sample->address);
    return put_frames(out, state, sample);
}

uint8_t *record_put_distant_free(uint8_t *out, struct record_state *state, uint64_t ticks, uint64_t sample_id)
{
    uint64_t newest = state->sample_id;
    return put_difference(put_start(out, state, RECORD_FREE, ticks), &newest, sample_id);
}

uint8_t *record_put_stall(uint8_t *out, struct record_state *state, uint64_t ticks, uint64_t duration)
{
    out = put_start(out, state, RECORD_STALL, ticks);
    state->ticks += duration;
    return put_varint(out, duration);
}

uint8_t *record_put_usage(uint8_t *out, struct record_state *state, uint64_t ticks, uint64_t gap_ticks,
                          const struct usage_record *usage)
{
    out = put_start(out, state, RECORD_USAGE, ticks);
    state->ticks += gap_ticks;
    const uint64_t fields[] = {
        gap_ticks,     usage->length_ns,    usage->wait_ns, usage->own_ns,
        usage->faults, usage->major_faults, usage->blocks,  usage->preemptions << 1 | usage->has_other_gap};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        out = put_varint(out, fields[i]);
    return out;
}

uint8_t *record_put_position(uint8_t *out, struct record_state *state, uint64_t ticks, uint64_t address,
                             uint32_t inlined)
{
    uint64_t nearby = state->function;
    return put_varint(put_difference(put_start(out, state, RECORD_POSITION, ticks), &nearby, address), inlined);
}

uint8_t *record_put_recall(uint8_t *out, struct record_state *state, uint32_t count)
{
    return put_varint(put_start(out, state, RECORD_RECALL, 0), count);
}

uint8_t *record_put_origin(uint8_t *out, struct record_state *state, struct sample_origin origin)
{
    out = put_varint(put_start(out, state, RECORD_ORIGIN, 0), origin.ticks);
    return put_varint(put_varint(out, origin.stream), origin.thread_id);
}
