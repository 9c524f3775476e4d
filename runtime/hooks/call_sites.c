#include "runtime/hooks/call_sites.h"

#include "runtime/trace/nesting.h"

static _Atomic uint64_t only_entry;
struct site_table hook_sites = {0, &only_entry};

static void map_entries(void)
{
    static void *_Atomic memory;
    _Atomic uint64_t *entries = os_map_once(&memory, sizeof *entries << SITE_BITS);
    if (entries) {
        hook_sites.entries = entries;
        hook_sites.mask = (1 << SITE_BITS) - 1;
    }
}

void call_sites_forget(void)
{
    for (size_t i = 0, last = hook_sites.mask; i <= last; i++)
        if (LOAD_RELAXED(LOAD_RELAXED(hook_sites.entries)[i]))
            STORE_RELAXED(LOAD_RELAXED(hook_sites.entries)[i], 0);
}

void call_sites_learn(uintptr_t hook, struct open_span *span)
{
    if (UNLIKELY(!LOAD_RELAXED(hook_sites.mask)))
        map_entries();
    struct open_span *parent = span - 1;
    uint64_t size = span->cfa - span->sp;
    if (!span->cfa || size == 0 || size > SITE_MAX_FRAME || size % sizeof(uintptr_t) != 0)
        size = SITE_UNUSUAL;
    if (span->cfa && nesting_share_frame(parent, span))
        size = SITE_INLINED;
    STORE_RELAXED(*site_entry(hook), site_hash(hook) + size);
}
