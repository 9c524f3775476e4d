/* Encodes records. Each function writes at `out` and returns the end of what it wrote; the caller has made room.
 * A time before the state's is moved up to it. One thread per state; no allocation; signal-safe. */
#pragma once

#include <string.h>

#include "format/record.h"

enum {
    MAX_VARINT_SIZE = 10,
    /* The most that any record takes, apart from its texts and frames, with what may be written past its end. */
    RECORD_ROOM = 96,
    USAGE_RECORD_ROOM = 12 * MAX_VARINT_SIZE,
    LARGEST_RECORD = RECORD_ROOM + MAX_TEXT_LENGTH + MAX_POOL_NAME_LENGTH + MAX_BACKTRACE_FRAMES * MAX_VARINT_SIZE,
};

static inline size_t record_sample_room(const struct sample_record *sample)
{
    return RECORD_ROOM + sample->type.length + sample->pool.length + (size_t)sample->frame_count * MAX_VARINT_SIZE;
}

static inline bool record_fits_short_enter(const struct record_state *state, uint64_t ticks, uint64_t function)
{
    int64_t distance = (int64_t)(function - state->function);
    return ticks - state->ticks < SHORT_ENTER_TICKS && distance == (int32_t)distance;
}

static inline uint8_t *record_put_short_enter(uint8_t *out, struct record_state *state, uint64_t ticks,
                                              uint64_t function)
{
    /* Both forms come from one store, with no branch to mispredict. */
    int64_t distance = (int64_t)(function - state->function);
    uint64_t is_far = distance != (int16_t)distance;
    uint64_t word = ((((uint64_t)distance << 13) + (ticks - state->ticks)) * 4 + is_far) * 2 + TAG_NEAR_ENTER;
    memcpy(out, &word, sizeof word);
    state->ticks = ticks;
    state->function = function;
    return out + 4 + 2 * is_far;
}

static inline bool record_fits_short_exit(const struct record_state *state, uint64_t ticks)
{
    return ticks - state->ticks < SHORT_EXIT_TICKS;
}

static inline uint8_t *record_put_short_exit(uint8_t *out, struct record_state *state, uint64_t ticks)
{
    uint16_t word = (uint16_t)((ticks - state->ticks) << 1);
    memcpy(out, &word, sizeof word);
    state->ticks = ticks;
    return out + sizeof word;
}

/* Moves the state's time up to `ticks`, and returns by how much. */
static inline uint64_t record_advance(struct record_state *state, uint64_t ticks)
{
    uint64_t elapsed = ticks > state->ticks ? ticks - state->ticks : 0;
    state->ticks += elapsed;
    return elapsed;
}

uint8_t *record_put_varint(uint8_t *out, uint64_t value);
uint8_t *record_put_enter(uint8_t *out, struct record_state *state, uint64_t ticks, uint64_t function, bool resumed);
uint8_t *record_put_begin(uint8_t *out, struct record_state *state, uint64_t ticks, struct text name, struct text args,
                          bool resumed);
/* Ends the span that has `above` open spans above it. */
uint8_t *record_put_end(uint8_t *out, struct record_state *state, uint64_t ticks, enum span_end how, uint32_t above);
uint8_t *record_put_sample(uint8_t *out, struct record_state *state, uint64_t ticks,
                           const struct sample_record *sample);
/* The general form, for record_put_free in short_samples.h. */
uint8_t *record_put_distant_free(uint8_t *out, struct record_state *state, uint64_t ticks, uint64_t sample_id);
uint8_t *record_put_stall(uint8_t *out, struct record_state *state, uint64_t ticks, uint64_t duration);
/* The stretch ends with a gap that starts at `ticks` and has no event. */
uint8_t *record_put_usage(uint8_t *out, struct record_state *state, uint64_t ticks, uint64_t gap_ticks,
                          const struct usage_record *usage);
/* `inlined` of the innermost open spans are inlined into the frame that `address` lies in. */
uint8_t *record_put_position(uint8_t *out, struct record_state *state, uint64_t ticks, uint64_t address,
                             uint32_t inlined);
uint8_t *record_put_recall(uint8_t *out, struct record_state *state, uint32_t count);
uint8_t *record_put_origin(uint8_t *out, struct record_state *state, struct sample_origin origin);
