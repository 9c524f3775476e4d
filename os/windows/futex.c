#include "os/futex.h"

#include "os/windows/win32.h"

bool os_futex_wait(_Atomic uint32_t *word, uint32_t value)
{
    if (win32_is_exiting())
        return false;
    DWORD last_error = GetLastError();
    WaitOnAddress((void *)word, &value, sizeof value, INFINITE);
    SetLastError(last_error);
    return true;
}

/* A killed thread may hold the system's own lock on the waiters. */
void os_futex_wake_one(_Atomic uint32_t *word)
{
    if (!win32_is_exiting())
        WakeByAddressSingle((void *)word);
}

void os_futex_wake_all(_Atomic uint32_t *word)
{
    if (!win32_is_exiting())
        WakeByAddressAll((void *)word);
}

void os_yield(void)
{
    SwitchToThread();
}
