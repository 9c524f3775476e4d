#include "runtime/patch/stub.h"

uintptr_t stub_prepare(void)
{
    return 0;
}
