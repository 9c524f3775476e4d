#include "runtime/trace/mute.h"

#include "backtrace/rule_lookup.h"
#include "os/critical.h"
#include "os/patch.h"
#include "runtime/output/image_file.h"
#include "runtime/output/notes.h"
#include "runtime/output/timebase.h"

/* Under an emulator no call is this quick, so the build that is tested there sets its own. */
#ifndef TINY_NS
#define TINY_NS 500
#endif
/* A function is muted once MUTE_RUN_LENGTH calls come within HOT_NS, with a mean duration under TINY_NS. */
enum { HOT_NS = 1000000000 };
/* A patch costs as much as a thousand calls of a hook that returns at once. */
enum { HITS_BEFORE_PATCH = 64, SITE_DONE = HITS_BEFORE_PATCH + 1 };

/* Compilers merge identical calls, so one site may serve several functions. Such a site must not be patched. */
struct site {
    struct code_entry entry;
    uintptr_t function;
    _Atomic uint32_t hits;
};

static struct code_table sites;
struct os_lock mute_lock;
static struct traced_function *muted;
static _Atomic bool is_refused;

static void write_note(const struct traced_function *function)
{
    struct muted_note note = {os_monotonic_ns(), function->entry.address};
    image_file_append(image.serial, &(struct block_header){.kind = BLOCK_MUTED}, &note, sizeof note);
}

void mute_write_notes(void)
{
    os_lock_critical(&mute_lock, LOCK_MUTE);
    if (muted)
        notes_sync_modules();
    for (const struct traced_function *function = muted; function; function = function->next_muted)
        if (filters_find(function->entry.address) == function)
            write_note(function);
    os_unlock_critical(&mute_lock);
}

static OS_NOINLINE void mute(struct traced_function *function)
{
    os_lock_critical(&mute_lock, LOCK_MUTE);
    if (!(function->flags & FUNCTION_MUTED)) {
        write_note(function);
        function->next_muted = muted;
        muted = function;
        function->flags |= FUNCTION_MUTED;
    }
    os_unlock_critical(&mute_lock);
}

void mute_count_call(struct traced_function *function, uint64_t start_ticks, uint64_t ticks)
{
    bool decides = mute_is_about_to_decide(function);
    ticks = mute_add_call(function, start_ticks, ticks);
    if (UNLIKELY(decides) && ticks < timebase_ticks_in((uint64_t)MUTE_RUN_LENGTH * TINY_NS) &&
        start_ticks < LOAD_RELAXED(function->since_ticks) + timebase_ticks_in(HOT_NS) &&
        !(function->flags & (FUNCTION_WATCHED | FUNCTION_NEVER_MUTED)))
        mute(function);
}

static struct site *find_or_add_site(uintptr_t address, uintptr_t function)
{
    struct site *site = code_table_find(&sites, address);
    if (UNLIKELY(!site))
        site =
            code_table_add(&sites, &(struct site){.entry.address = address, .function = function}.entry, sizeof *site);
    if (UNLIKELY(site && site->function != function))
        STORE_RELAXED(site->hits, SITE_DONE);
    return site;
}

void mute_note_site(uintptr_t site, uintptr_t function)
{
    find_or_add_site(site, function);
}

bool mute_can_patch(uintptr_t site, const struct traced_function *function)
{
    if (!filters.wanted.mutes || LOAD_RELAXED(is_refused))
        return false;
    if (!site)
        return !(LOAD_RELAXED(function->flags) & FUNCTION_TAILS_TRIED);
    const struct site *known = code_table_find(&sites, site);
    return !known || LOAD_RELAXED(known->hits) < SITE_DONE;
}

/* Where the unwind tables say that the next function starts, to within a few bytes. */
static uintptr_t end_of(uintptr_t function)
{
    const uintptr_t longest = 1 << 20;
    uintptr_t inside = function;
    if (rule_lookup_function_start(function) != function)
        return function;
    for (uintptr_t step = longest / 2; step > 0; step /= 2)
        if (rule_lookup_function_start(inside + step) == function)
            inside += step;
    return inside + 1;
}

void mute_patch_site(uintptr_t site, struct traced_function *function, uintptr_t hook)
{
    uintptr_t start = function->entry.address;
    struct site *known = site ? find_or_add_site(site, start) : NULL;
    if (site) {
        uint32_t hits = known ? LOAD_RELAXED(known->hits) : SITE_DONE;
        if (hits >= SITE_DONE)
            return;
        STORE_RELAXED(known->hits, hits + 1);
        if (hits < HITS_BEFORE_PATCH)
            return;
    }
    os_lock_critical(&mute_lock, LOCK_MUTE);
    if (!site)
        function->flags |= FUNCTION_TAILS_TRIED;
    /* A jump to the exit hook from a function's own code can only be that function's exit. */
    if (!(site ? os_disable_call(site, hook) : os_disable_jumps(start, end_of(start), hook))) {
        is_refused = true;
        image_note_condition(CONDITION_NOT_PATCHED);
    }
    os_unlock_critical(&mute_lock);
}

void mute_forget_sites(bool (*is_gone)(struct code_entry *entry))
{
    code_table_sweep(&sites, is_gone);
}
