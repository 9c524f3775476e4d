/* For the processors on which `attach` does not work. It refuses before it would call the rest. */
#include "tool/attach/injection.h"

bool injection_is_supported(struct error *error)
{
    return error_set(error, "attach works only on x86-64; start the program with `spall-alloc run`");
}

bool injection_run(const struct target *target, struct traced_thread *thread, const struct injection *injection,
                   uint64_t deadline_ns, struct error *error)
{
    (void)target, (void)injection, (void)deadline_ns;
    thread_release(thread);
    return injection_is_supported(error);
}

size_t injection_stack_need(const struct traced_thread *thread)
{
    (void)thread;
    return SIZE_MAX;
}

GArray *injection_interrupted_places(const struct target *target, const struct traced_thread *thread,
                                     const GArray *mappings)
{
    (void)target, (void)thread, (void)mappings;
    return g_array_new(FALSE, FALSE, sizeof(uint64_t));
}

bool injection_interrupted_call(const struct traced_thread *thread, struct blocked_call *call)
{
    (void)thread, (void)call;
    return false;
}
