#include <stdlib.h>

static volatile int call_count;

void *plugin_allocate(size_t size)
{
    call_count++;
    void *volatile block = malloc(size);
    return block;
}
