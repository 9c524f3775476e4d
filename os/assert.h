/* Checks of the library's invariants, which are compiled in only with -Dassertions=true.
 * Any thread; no allocation; signal-safe. */
#pragma once

#ifndef OS_HAS_ASSERTIONS
#define OS_HAS_ASSERTIONS 0
#endif

/* Prints the message to standard error, and kills the process with SIGABRT, whatever handler it has. */
_Noreturn void os_assertion_failed(const char *message);

#define OS_QUOTE(text) #text
#define OS_QUOTE_VALUE(macro) OS_QUOTE(macro)

#define OS_ASSERT(condition)                                                                                           \
    (OS_HAS_ASSERTIONS && !(condition) ? os_assertion_failed("spall-alloc: assertion failed: " __FILE__                \
                                                             ":" OS_QUOTE_VALUE(__LINE__) ": " #condition "\n")        \
                                       : (void)0)
