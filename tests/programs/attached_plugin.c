#include <stdlib.h>

void *plugin_allocate(size_t size)
{
    void *volatile block = malloc(size);
    return block;
}
