#include "runtime/output/image.h"

#include <stdio.h>

#include "format/checksum.h"
#include "os/own_memory.h"
#include "os/process.h"
#include "runtime/output/timebase.h"

/* Collects conditions and losses while there is no file. */
static struct image_header early_header;
/* A forked child inherits these. */
static _Atomic uint32_t lasting_conditions;

struct image image = {.header = &early_header};

void image_describe(struct image_header *page, const struct settings *settings, uint64_t seed, uint32_t flags)
{
    timebase_read_pair(&page->start);
    image.start_ns = page->start.ns;
    if (!(flags & IMAGE_FORKED)) {
        __atomic_store_n(&image.first_serial, image.serial, __ATOMIC_RELAXED);
        image.forked_from_pid = 0;
        image.last_old_id = image.sample_ids;
    }
    page->start_raw_offset_ns = os_raw_clock_offset_ns();
    timebase_restart(page->start);
    page->rate = image.rate = settings->rate;
    page->ring_size = image.ring_size = settings->ring_size;
    page->filter = settings->filter;
    page->seed = seed;
    page->pid = image.pid;
    page->parent_pid = flags & IMAGE_FORKED ? image.forked_from_pid : os_parent_process_id();
    page->flags =
        flags | (timebase.ticks_are_ns ? IMAGE_TICKS_ARE_NS : 0) | (settings->has_seed ? IMAGE_SEED_GIVEN : 0);
    page->flags |= settings->reads_gauges ? 0 : IMAGE_NO_GAUGES;
    page->flags |= settings->scans_for_leaks ? IMAGE_SCANS_AT_EXIT : 0;
    snprintf(page->program, sizeof page->program, "%s", os_program_name());
    preamble_seal(&page->preamble, IMAGE_MAGIC, IMAGE_FIXED_SIZE);
    page->committed_size = HEADER_PAGE_SIZE;
    page->own_memory = OS_HAS_COMMAND ? own_memory_publish() : 0;
    page->conditions = lasting_conditions;
    for (int loss = 0; loss < LOSS_KINDS; loss++)
        page->losses[loss] = atomic_exchange(&early_header.losses[loss], 0);
}

struct image_header *image_release_header(void)
{
    return atomic_exchange(&image.header, &early_header);
}

uint64_t image_first_segment(void)
{
    return image.header->ring.first;
}

void image_note_condition(enum image_condition condition)
{
    if (!(LOAD_RELAXED(lasting_conditions) & condition)) {
        lasting_conditions |= condition;
        image.header->conditions |= condition;
    }
}

bool image_has_condition(enum image_condition condition)
{
    return LOAD_RELAXED(lasting_conditions) & condition;
}

void image_forget_conditions(uint32_t conditions)
{
    lasting_conditions &= ~conditions;
}

void image_count_loss(enum loss loss)
{
    struct image_header *current = image.header;
    if (current != &early_header || loss == LOSS_BEFORE_START)
        current->losses[loss]++;
}

void image_count_watched_call(bool is_kept)
{
    struct image_header *current = image.header;
    current->watched_calls++;
    if (is_kept)
        current->kept_calls++;
}

/* A separate function, so that the compiler cannot move the division past cpu_float_state_enter or _leave. */
static OS_NOINLINE void raise_thinning(struct thinning *thinning, const struct rate *rate)
{
    if (rate->kind == RATE_BY_CALLS && rate->value == 1)
        return;
    _Atomic double *most = rate->kind == RATE_BY_CALLS ? &thinning->call_weight : &thinning->mean_bytes;
    double value = rate->kind == RATE_BY_CALLS ? 1 / rate->value : rate->value;
    for (double seen = *most; seen < value && !atomic_compare_exchange_weak(most, &seen, value);) {
    }
}

void image_note_rate(struct rate rate)
{
    uint32_t float_state = cpu_float_state_enter();
    raise_thinning(&image.header->thinning, &rate);
    cpu_float_state_leave(float_state);
}
