/* Interposes the calls with which a C++ unwinder finds unwind tables. They are the only sign of an exception that does
 * not depend on which C++ library the program has, or on where it was loaded. libgcc calls _dl_find_object since GCC
 * 12. Older ones, and LLVM 14's unwinder, call dl_iterate_phdr. Both are also told of the code that --trace adds. */
#include "backtrace/added_code.h"
#include "os/loader.h"
#include "runtime/trace/thread.h"

OS_EXPORT int hook_find_object(void *address, void *result) __asm__("_dl_find_object");
OS_EXPORT int hook_iterate_objects(void *visit, void *context) __asm__("dl_iterate_phdr");

int hook_find_object(void *address, void *result)
{
    thread_note_unwinding();
    struct os_object added;
    if (LIKELY(!LOAD_RELAXED(added_codes)) || !added_code_find((uintptr_t)address, &added))
        return os_next_find_object(address, result);
    os_describe_as_found(&added, result);
    return 0;
}

static OS_NOINLINE int iterate_with_added_code(void *visit, void *context)
{
    int result = os_next_iterate_objects(visit, context);
    for (const struct added_code *code = added_codes; code && result == 0; code = code->next)
        if (code->is_mapped)
            result = os_describe_as_listed(&code->trampolines, visit, context);
    return result;
}

OS_NO_TSAN int hook_iterate_objects(void *visit, void *context)
{
    thread_note_unwinding();
    return LOAD_RELAXED(added_codes) ? iterate_with_added_code(visit, context)
                                     : os_next_iterate_objects(visit, context);
}
