#include "runtime/patch/stub.h"

uintptr_t stub_prepare(void)
{
    return 0;
}

bool stub_has_shadow_stack(void)
{
    return false;
}
