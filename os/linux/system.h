/* os/system.h for Linux. */
#pragma once

#include <limits.h>

#define OS_NAME "Linux"
#define OS_PATH_SIZE PATH_MAX
#define OS_HAS_COMMAND 1
#define OS_HAS_FORK 1
#define OS_REPLACES_OPEN_FILES 1
#define OS_SHARES_DESCRIPTORS 1
#define OS_EXIT_STATUS(value) ((value)&0xff)

#define OS_EXPORT __attribute__((visibility("default")))
/* Spares the hot paths a load through the GOT. */
#define OS_HIDDEN __attribute__((visibility("hidden")))
/* The other TLS models may call malloc on a thread's first access. */
#define OS_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#define OS_THIS_THREAD(name) (name)

#define OS_PRINTF_STYLE printf
#define OS_FIRST_BYTE_SYMBOL "__ehdr_start"
#define OS_END_OF_CODE_SYMBOL "__etext"
