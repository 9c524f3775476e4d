#include "runtime/hooks/call_sites.h"

#include "runtime/trace/nesting.h"

_Atomic uint64_t hook_sites[1 << SITE_BITS];

void call_sites_forget(void)
{
    for (size_t i = 0; i < COUNT_OF(hook_sites); i++)
        if (LOAD_RELAXED(hook_sites[i]))
            STORE_RELAXED(hook_sites[i], 0);
}

void call_sites_learn(uintptr_t hook, struct open_span *span)
{
    struct open_span *parent = span - 1;
    uint64_t words = span->cfa ? (span->cfa - span->sp) / sizeof(uintptr_t) : SITE_UNUSUAL;
    if (span->cfa && nesting_share_frame(parent, span))
        words = SITE_INLINED;
    STORE_RELAXED(*site_entry(hook), hook << SITE_SIZE_BITS | (words < SITE_UNUSUAL ? words : SITE_UNUSUAL));
}
