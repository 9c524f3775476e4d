/* Where an executable or a library is in memory, and where this one is. Any thread; no allocation; signal-safe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "os/compiler.h"

struct os_object {
    uintptr_t start, end;
    uintptr_t bias;              /* address in memory minus address in the file */
    const uint8_t *unwind_index; /* .eh_frame_hdr or .pdata, or NULL */
    const void *handle;
};

extern const char os_own_first_byte[] __asm__(OS_FIRST_BYTE_SYMBOL) OS_HIDDEN;
extern const char os_own_end_of_code[] __asm__(OS_END_OF_CODE_SYMBOL) OS_HIDDEN;

static inline bool os_is_own_address(uintptr_t address)
{
    return address >= (uintptr_t)os_own_first_byte && address < (uintptr_t)os_own_end_of_code;
}

static inline bool os_object_holds(const struct os_object *object, uintptr_t address)
{
    return address >= object->start && address < object->end;
}
