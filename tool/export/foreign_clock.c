#include "tool/export/foreign_clock.h"

#include <math.h>

#define FAR_AWAY_NS 0x1p62
/* A trace can begin in a constructor that runs before recording starts, and can end after the capture's last event. */
#define SLACK_NS 200000.0

const char *const clock_kind_names[] = {"counter", "monotonic", "raw", "realtime", NULL};

/* CLOCK_MONOTONIC and CLOCK_MONOTONIC_RAW drift apart, because NTP adjusts the first. */
static double raw_offset_at(const struct process *process, double monotonic_ns)
{
    const struct image_header *header = &process->file.header;
    double first = (double)header->start_raw_offset_ns;
    if (header->end.ticks == 0 || header->end.ns <= header->start.ns)
        return first;
    double progress = (monotonic_ns - (double)header->start.ns) / (double)(header->end.ns - header->start.ns);
    return first + CLAMP(progress, 0, 1) * ((double)header->end_raw_offset_ns - first);
}

static double capture_ns(struct foreign_clock *clock, uint64_t ticks)
{
    const struct process *process = clock->process;
    if (!process)
        return (double)(ticks - clock->first_tick) * clock->ns_per_tick;
    /* The wall clock runs at the rate of CLOCK_MONOTONIC. A double would round its nanoseconds to 256. */
    const struct capture *capture = process->capture;
    if (clock->kind == CLOCK_KIND_REALTIME)
        return (double)((long double)ticks * clock->ns_per_tick - capture->manifest.start_wall_ns +
                        capture->manifest.start_ns - capture->origin_ns);
    /* The header's unit is not trusted for the counter: calibration fails in virtual machines. */
    double ns = clock->kind == CLOCK_KIND_COUNTER ? (double)clock_map_ns(process->clock, &clock->recent, ticks)
                                                  : (double)ticks * clock->ns_per_tick;
    if (clock->kind == CLOCK_KIND_RAW)
        ns -= raw_offset_at(process, ns - (double)process->file.header.start_raw_offset_ns);
    return ns - (double)capture->origin_ns;
}

uint64_t foreign_clock_ns(struct foreign_clock *clock, uint64_t ticks)
{
    double ns = capture_ns(clock, ticks);
    return ns > 0 ? (uint64_t)llround(MIN(ns, FAR_AWAY_NS)) : 0;
}

bool foreign_clock_fit(struct foreign_clock *clock, const struct spall_file *file, const struct process *process,
                       enum clock_kind kind)
{
    if (kind == CLOCK_KIND_COUNTER && ((process->file.header.flags & IMAGE_TICKS_ARE_NS) || process->clock->len < 2))
        return false;
    if (kind == CLOCK_KIND_REALTIME && !process->capture->has_manifest)
        return false;
    /* A process that was cut off, or whose recording stopped, ran on for an unknown time. */
    bool end_is_known = process->ending != ENDING_UNKNOWN && process->ending != ENDING_RUNNING &&
                        process->ending != ENDING_CLOSED && process->file.header.stop_reason == STOP_NONE;
    const double units[] = {file->ns_per_tick, 1};
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        *clock = (struct foreign_clock){.process = process, .kind = kind, .ns_per_tick = units[i]};
        if (capture_ns(clock, file->first_tick) >= (double)process->start_ns - SLACK_NS &&
            capture_ns(clock, end_is_known ? file->last_tick : file->first_tick) <= (double)process->end_ns + SLACK_NS)
            return true;
    }
    return false;
}
