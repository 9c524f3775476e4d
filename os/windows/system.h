/* os/system.h for 64-bit Windows, with mingw-w64's gcc. */
#pragma once

#include <stdint.h>

#define OS_NAME "Windows"
#define OS_PATH_SIZE 4096
#define OS_HAS_COMMAND 0
#define OS_HAS_FORK 0
#define OS_REPLACES_OPEN_FILES 0
#define OS_SHARES_DESCRIPTORS 0
#define OS_EXIT_STATUS(value) (value)

/* mingw's errno.h lacks it. */
#define ESTALE 1000

/* exports.def lists the exports. */
#define OS_EXPORT
#define OS_HIDDEN

/* gcc emulates thread-local variables here, with a call that is slow and may allocate. So ours go into the DLL's TLS
 * section, of which the loader gives each thread a copy. */
#define OS_THREAD_LOCAL __attribute__((section(".tls$")))
#define OS_THIS_THREAD(name) (*(__typeof__(name) *)os_tls_copy(&(name)))

static inline __attribute__((always_inline)) void *os_tls_copy(const void *variable)
{
    uintptr_t distance, scratch;
    __asm__("movl _tls_index(%%rip), %k1\n\t"
            "movq %%gs:0x58, %0\n\t"
            "movq (%0,%1,8), %0\n\t"
            "leaq _tls_start(%%rip), %1\n\t"
            "subq %1, %0"
            : "=r"(distance), "=r"(scratch));
    return (void *)((uintptr_t)variable + distance);
}

#ifdef __clang__ /* for the linter */
#define OS_PRINTF_STYLE printf
#else
#define OS_PRINTF_STYLE gnu_printf
#endif
#define OS_FIRST_BYTE_SYMBOL "__ImageBase"
#define OS_END_OF_CODE_SYMBOL "etext"
