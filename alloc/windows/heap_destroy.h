/* HeapDestroy frees blocks that it does not name, as when a C library is unloaded. It follows the rules of sampling.h.
 */
#pragma once

int hook_heap_destroy(void *heap);
