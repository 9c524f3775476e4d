#include "tool/viewer/data/encode.h"

#include <math.h>

#include "tool/capture/process.h"
#include "tool/capture/readings.h"
#include "tool/report/json.h"
#include "tool/viewer/data/arguments.h"

/* A process's readings are thinned to about this many, which is finer than a screen. */
enum { MAX_READINGS = 20000 };

static uint64_t encode_readings(const struct process *process, struct window window, struct column *column)
{
    const struct gauge_reading *readings = process->readings ? (const void *)process->readings->data : NULL;
    guint end = readings ? process->readings->len : 0;
    guint first = 0;
    while (end > 0 && readings[end - 1].time_ns > window.to_ns)
        end--;
    while (first + 1 < end && readings[first + 1].time_ns <= window.from_ns)
        first++;
    guint stride = (end - first) / MAX_READINGS + 1;
    uint64_t count = 0;
    for (guint i = first; i < end; i += stride, count++) {
        const struct gauge_reading *largest = &readings[i];
        for (guint other = i + 1; other < MIN(end, i + stride); other++)
            largest = readings[other].bytes[GAUGE_RSS] > largest->bytes[GAUGE_RSS] ? &readings[other] : largest;
        column_add(column, largest->time_ns);
        for (int gauge = 0; gauge < GAUGE_KINDS; gauge++)
            column_add(column, largest->bytes[gauge] == GAUGE_UNKNOWN ? 0 : largest->bytes[gauge] + 1);
    }
    return count;
}

static uint64_t encode_gaps(const struct process *process, struct window window, struct column *column)
{
    uint64_t count = 0;
    for (enum gauge gauge = 0; gauge < GAUGE_KINDS && process->readings; gauge++) {
        g_autoptr(GArray) gaps = readings_find_gaps(process, gauge);
        for (guint i = 0; i < gaps->len; i++) {
            struct period gap = g_array_index(gaps, struct period, i);
            if (gap.to_ns < window.from_ns || gap.from_ns > window.to_ns)
                continue;
            column_add(column, gauge);
            column_add(column, gap.from_ns);
            column_add(column, gap.to_ns);
            count++;
        }
    }
    return count;
}

static void encode_coarseness(struct payload *payload, const struct capture *capture)
{
    struct coarseness coarseness = {0};
    coarseness_include(&coarseness, capture);
    json_object *object = json_set_object(payload->facts, "coarseness");
    json_set_bool(object, "isSampled", coarseness.is_sampled);
    json_object_object_add(object, "meanBytes", json_object_new_double(coarseness.mean_bytes));
    json_object_object_add(object, "callWeight",
                           isinf(coarseness.call_weight) ? NULL : json_object_new_double(coarseness.call_weight));
}

void encode_processes(struct payload *payload, const struct capture *capture, struct window window)
{
    struct column *readings = payload_column(payload, "readings");
    struct column *gaps = payload_column(payload, "gaps");
    g_autoptr(GPtrArray) arguments = distinctive_arguments(capture);
    json_object *processes = json_set_array(payload->facts, "processes");
    EACH_POINTER (struct process, process, capture->processes) {
        json_object *object = json_append_object(processes);
        g_autofree char *ending = process_describe_ending(process);
        json_set_text(object, "name", process->name);
        json_set_text(object, "words", arguments->pdata[process->index]);
        json_set_count(object, "pid", process->pid);
        json_set_count(object, "start", process->start_ns);
        json_set_count(object, "keptFrom", process->kept_from_ns);
        json_set_count(object, "end", process->end_ns);
        json_set_text(object, "ending", ending);
        json_set_bool(object, "isRunning", process->ending == ENDING_RUNNING);
        json_set_count(object, "readingCount", encode_readings(process, window, readings));
        json_set_count(object, "gapCount", encode_gaps(process, window, gaps));
    }
    json_object *threads = json_set_array(payload->facts, "threads");
    EACH_POINTER (struct recorded_thread, thread, capture->threads) {
        json_object *object = json_append_object(threads);
        json_set_text(object, "name", thread->name);
        json_set_count(object, "tid", thread->tid);
        json_set_count(object, "process", thread->process->index);
    }
    encode_coarseness(payload, capture);
}
