#include "os/assert.h"

#include <string.h>

#include "os/file.h"
#include "os/windows/win32.h"

void os_assertion_failed(const char *message)
{
    const UINT status_of_abort = 3;
    os_write(os_standard_error(), message, strlen(message));
    TerminateProcess(GetCurrentProcess(), status_of_abort);
    __builtin_trap();
}
