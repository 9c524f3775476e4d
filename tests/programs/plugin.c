/* Built several times. Two builds that differ in FRAME alone have their code at the same addresses. */
#include "scenario.h"

#ifndef INNER
#define INNER inner_a
#define FRAME 200
#endif

static __thread char per_thread[100];

CALLED static void INNER(size_t size)
{
    char frame[FRAME];
    KEEP(frame);
    KEEP(per_thread);
    MARK(size);
}

void plugin_run(size_t size)
{
    INNER(size);
    KEEP(size);
}

#ifdef ALLOCATES_AT_LOAD
__attribute__((constructor)) static void at_load(void)
{
    plugin_run(3100);
    KEEP(per_thread);
}

__attribute__((destructor)) static void at_unload(void)
{
    plugin_run(3101);
    KEEP(per_thread);
}
#endif
