/* Interposes the calls with which a C++ unwinder finds unwind tables. They are the only sign of an exception that does
 * not depend on which C++ library the program has, or on where it was loaded. libgcc calls _dl_find_object since GCC
 * 12. Older ones, and LLVM 14's unwinder, call dl_iterate_phdr. */
#include "os/loader.h"
#include "runtime/output/phase.h"
#include "runtime/trace/thread.h"

OS_EXPORT int hook_find_object(void *address, void *result) __asm__("_dl_find_object");
OS_EXPORT int hook_iterate_objects(void *visit, void *context) __asm__("dl_iterate_phdr");

OS_NO_TSAN static void note_unwinding(void)
{
    struct thread *thread = current_thread;
    if (thread) {
        thread->may_have_thrown = true;
        STORE_RELAXED(thread->fast_epoch, EPOCH_NEVER);
    }
}

int hook_find_object(void *address, void *result)
{
    note_unwinding();
    return os_next_find_object(address, result);
}

OS_NO_TSAN int hook_iterate_objects(void *visit, void *context)
{
    note_unwinding();
    return os_next_iterate_objects(visit, context);
}
