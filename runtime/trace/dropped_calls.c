#include "runtime/trace/dropped_calls.h"

#include "format/checksum.h"
#include "format/histogram.h"
#include "os/critical.h"
#include "runtime/output/ring.h"
#include "runtime/output/timebase.h"

/* The calls of further names are counted only in the image's header, from which a reader knows that they are missing.
 */
enum { MAX_NAMES = 256 };
/* The time between writes grows with the thread's age, which bounds both their size and what a kill loses. */
enum { AGE_PER_PERIOD = 8, MIN_PERIOD_NS = 100000000, MAX_PERIOD_S = 10 };
/* An example that fills more than one buffer is large, so these are kept at only a few counts of calls. */
enum { FIRST_LARGE_EXAMPLE = 4, LARGE_EXAMPLE_STEP = 64, CALLS_BEFORE_REPLACING_LARGE = 1024 };

enum { WIDENING_DIVISOR = 32 };

struct bucket_range {
    uint32_t low, high;
};

struct example_search {
    bool has_example, is_seeking;
    struct bucket_range wanted;
    uint32_t bucket;                  /* of the last example */
    uint64_t segment;                 /* of the ring, when that was kept */
    uint64_t next_review, next_large; /* counts of durations */
};

/* Only the owner adds to the sums, and they only grow. A writer, which may be another thread at exit, remembers how
 * much of each it has written. */
struct counted_name {
    uint64_t function, durations;
    uint32_t name_length;
    struct example_search search;
    _Atomic uint32_t lowest, highest; /* the buckets in use */
    _Atomic uint64_t first_ticks, last_ticks, max_ticks, calls, total_ticks;
    uint64_t written_calls, written_ticks;
    struct {
        _Atomic uint32_t count;
        uint32_t written;
    } buckets[HISTOGRAM_BUCKETS];
    char name[MAX_TEXT_LENGTH];
};

struct dropped_calls {
    _Atomic uint32_t count;
    _Atomic bool is_writing;
    uint64_t start_ticks, due_ticks;
    uint64_t keys[MAX_NAMES]; /* the function, or a hash of the name */
    struct counted_name *names[MAX_NAMES];
    struct dropped_calls_note note; /* with the next field, the payload of a block */
    struct duration_bucket rest[HISTOGRAM_BUCKETS + MAX_TEXT_LENGTH / sizeof(struct duration_bucket)];
};

void dropped_calls_reset(struct thread *thread)
{
    struct dropped_calls *table = thread->watch.dropped;
    if (table) {
        table->count = 0;
        table->is_writing = false;
    }
}

static void write_name(const struct thread *thread, struct dropped_calls *table, struct counted_name *counted,
                       uint64_t example_ticks)
{
    uint64_t first_ticks = atomic_exchange(&counted->first_ticks, 0);
    if (!first_ticks)
        return;
    uint64_t calls = counted->calls, total_ticks = counted->total_ticks;
    uint32_t used = 0;
    for (uint32_t index = counted->lowest; index <= counted->highest; index++) {
        uint32_t count = LOAD_RELAXED(counted->buckets[index].count);
        if (count != counted->buckets[index].written)
            table->rest[used++] = (struct duration_bucket){index, count - counted->buckets[index].written};
        counted->buckets[index].written = count;
    }
    table->note = (struct dropped_calls_note){.function = counted->function,
                                              .first_ticks = first_ticks,
                                              .last_ticks = counted->last_ticks,
                                              .calls = calls - counted->written_calls,
                                              .total_ticks = total_ticks - counted->written_ticks,
                                              .max_ticks = atomic_exchange(&counted->max_ticks, 0),
                                              .example_ticks = example_ticks,
                                              .bucket_count = used,
                                              .name_length = counted->name_length};
    counted->written_calls = calls;
    counted->written_ticks = total_ticks;
    memcpy(table->rest + used, counted->name, counted->name_length);
    ring_append(thread->serial, &(struct block_header){.kind = BLOCK_DROPPED_CALLS, .stream = thread->stream},
                &table->note, sizeof table->note + used * sizeof *table->rest + counted->name_length);
}

/* False if there is nothing to write, or another thread is writing it. */
static bool write_all(struct thread *thread, const struct counted_name *with_example, uint64_t example_ticks)
{
    struct dropped_calls *table = thread->watch.dropped;
    if (!table || !thread->stream || !table->count)
        return false;
    os_critical_enter();
    bool is_ours = !atomic_exchange(&table->is_writing, true);
    for (uint32_t i = 0; is_ours && i < table->count; i++)
        write_name(thread, table, table->names[i], with_example && table->names[i] == with_example ? example_ticks : 0);
    if (is_ours)
        table->is_writing = false;
    os_critical_leave();
    return is_ours;
}

void dropped_calls_write(struct thread *thread)
{
    write_all(thread, NULL, 0);
}

static OS_NOINLINE struct counted_name *add_name(struct dropped_calls *table, uint64_t key, uint64_t function,
                                                 struct text name)
{
    uint32_t index = table->count;
    if (index == MAX_NAMES)
        return NULL;
    struct counted_name *counted = table->names[index];
    if (!counted && !(counted = table->names[index] = os_map(sizeof *counted)))
        return NULL;
    /* An earlier thread may have used it. Clearing all of it would touch every page. */
    if (counted->lowest <= counted->highest)
        memset(&counted->buckets[counted->lowest], 0,
               (counted->highest - counted->lowest + 1) * sizeof *counted->buckets);
    memset(counted, 0, offsetof(struct counted_name, buckets));
    counted->function = function;
    counted->lowest = HISTOGRAM_BUCKETS;
    counted->search.next_large = FIRST_LARGE_EXAMPLE;
    counted->name_length = (uint32_t)name.length;
    memcpy(counted->name, name.data, name.length);
    if (index == 0)
        table->start_ticks = table->due_ticks = timebase_ticks();
    table->keys[index] = key;
    table->count = index + 1;
    return counted;
}

static struct counted_name *find_or_add_name(struct thread *thread, const struct open_span *span)
{
    bool is_call = span->kind == OPEN_CALL;
    const char *string = is_call ? "" : (const char *)span->id;
    struct dropped_calls *table = thread->watch.dropped;
    if (!table)
        thread->watch.dropped = table = os_map(sizeof *table);
    if (!string || !table)
        return NULL;
    struct text name = {string, is_call ? 0 : strnlen(string, MAX_TEXT_LENGTH)};
    uint64_t key = is_call ? span->id : checksum(name.data, name.length, 0);
    for (uint32_t i = 0, count = LOAD_RELAXED(table->count); i < count; i++)
        if (table->keys[i] == key)
            return table->names[i];
    return add_name(table, key, is_call ? span->id : 0, name);
}

static uint32_t percentile_bucket(const struct counted_name *counted, unsigned percent)
{
    uint64_t rank = (counted->durations * percent + 99) / 100;
    uint32_t index = counted->lowest;
    for (uint64_t seen = counted->buckets[index].count; seen < rank && index < counted->highest;)
        seen += counted->buckets[++index].count;
    return index;
}

static bool is_lost(const struct example_search *search)
{
    return image.ring_size && search->has_example && image_first_segment() > search->segment;
}

/* Looks for a new example if the last is no longer typical, or the ring has dropped it. */
static OS_NOINLINE void review_example(struct counted_name *counted)
{
    struct example_search *search = &counted->search;
    if (is_lost(search)) {
        search->has_example = false;
        search->next_large = counted->durations + CALLS_BEFORE_REPLACING_LARGE;
    }
    search->is_seeking = !search->has_example || search->bucket < percentile_bucket(counted, 35) ||
                         search->bucket > percentile_bucket(counted, 65);
    search->wanted = (struct bucket_range){percentile_bucket(counted, 45), percentile_bucket(counted, 55)};
    search->next_review = 2 * counted->durations;
}

/* Durations may drift away from their median. While there is no example, each miss therefore widens the range. */
static bool is_wanted(struct example_search *search, uint32_t bucket)
{
    struct bucket_range *wanted = &search->wanted;
    if (bucket >= wanted->low && bucket <= wanted->high)
        return true;
    uint32_t step = search->has_example ? 0 : 1 + (wanted->high - wanted->low) / WIDENING_DIVISOR;
    *wanted = (struct bucket_range){wanted->low > step ? wanted->low - step : 0, wanted->high + step};
    return false;
}

static bool keep_as_example(struct thread *thread, struct counted_name *counted, uint32_t bucket, uint64_t start_ticks)
{
    struct example_search *search = &counted->search;
    bool is_large = thread->watch.held_size > 0;
    if (!search->is_seeking || !is_wanted(search, bucket) || (is_large && counted->durations < search->next_large) ||
        !write_all(thread, counted, start_ticks))
        return false;
    search->has_example = true;
    search->is_seeking = false;
    search->bucket = bucket;
    search->segment = image.header->ring.last;
    if (is_large)
        search->next_large = counted->durations * LARGE_EXAMPLE_STEP;
    return true;
}

static void count_duration(struct counted_name *counted, uint32_t bucket, uint64_t duration)
{
    if (bucket < LOAD_RELAXED(counted->lowest))
        STORE_RELAXED(counted->lowest, bucket);
    if (bucket > LOAD_RELAXED(counted->highest))
        STORE_RELAXED(counted->highest, bucket);
    if (duration > LOAD_RELAXED(counted->max_ticks))
        STORE_RELAXED(counted->max_ticks, duration);
    STORE_RELAXED(counted->buckets[bucket].count, LOAD_RELAXED(counted->buckets[bucket].count) + 1);
    counted->durations++;
}

static OS_NOINLINE void write_on_time(struct thread *thread, uint64_t ticks)
{
    struct dropped_calls *table = thread->watch.dropped;
    uint64_t period = (ticks - table->start_ticks) / AGE_PER_PERIOD;
    uint64_t shortest = timebase_ticks_in(MIN_PERIOD_NS), longest = timebase_ticks_in(MAX_PERIOD_S * 1000000000ULL);
    table->due_ticks = ticks + (period < shortest ? shortest : period > longest ? longest : period);
    dropped_calls_write(thread);
}

bool dropped_calls_add(struct thread *thread, const struct open_span *span, uint64_t ticks, bool has_returned)
{
    /* A longjmp may have left a scope whose name has since been unmapped. */
    bool has_name = span->kind == OPEN_CALL || has_returned || span_name_if_readable(span);
    struct counted_name *counted = has_name ? find_or_add_name(thread, span) : NULL;
    if (!counted)
        return false;
    const struct watch *watch = &thread->watch;
    uint64_t duration = ticks > watch->start_ticks ? ticks - watch->start_ticks : 0;
    uint32_t bucket = histogram_bucket(duration);
    bool is_resumed = span->filtering.is_resumed;
    if (!watch->is_inherited)
        count_duration(counted, bucket, duration);
    STORE_RELAXED(counted->calls, LOAD_RELAXED(counted->calls) + !is_resumed);
    STORE_RELAXED(counted->total_ticks, LOAD_RELAXED(counted->total_ticks) + duration);
    STORE_RELAXED(counted->last_ticks, watch->start_ticks);
    if (!LOAD_RELAXED(counted->first_ticks))
        STORE_RELEASE(counted->first_ticks, watch->start_ticks);
    if ((counted->durations >= counted->search.next_review && counted->durations > 0) || is_lost(&counted->search))
        review_example(counted);
    /* A record's time is never before that of the record before it. */
    uint64_t last_record_ticks = span->filtering.before.ticks;
    uint64_t record_ticks = watch->start_ticks > last_record_ticks ? watch->start_ticks : last_record_ticks;
    bool is_example = has_returned && !is_resumed && keep_as_example(thread, counted, bucket, record_ticks);
    const struct dropped_calls *table = watch->dropped;
    if (ticks > table->due_ticks)
        write_on_time(thread, ticks);
    return is_example;
}
