/* The least a tracer can do: read the clock and store it, with no file.  Preload it into calls.c. */
#include <stdint.h>
#include <x86intrin.h>

#define PER_THREAD static __thread __attribute__((tls_model("initial-exec")))
PER_THREAD volatile uint64_t ring[256];
PER_THREAD uint8_t head;

void __cyg_profile_func_enter(void *function, void *site)
{
    (void)site;
    ring[head++] = __rdtsc() ^ (uint64_t)function;
}
void __cyg_profile_func_exit(void *function, void *site)
{
    (void)function;
    (void)site;
    ring[head++] = __rdtsc();
}
