/* A DLL that allocates as it starts, when it is called, and as it ends. */
#include "../scenario.h"

#include <windows.h>

#ifndef BYTES
#define BYTES 2000
#define WORK first_work
#endif

static void *volatile held;

CALLED static void WORK(void)
{
    MARK(BYTES + 2);
}

__declspec(dllexport) void plugin_work(void)
{
    WORK();
    KEEP(held);
}

BOOL WINAPI DllMain(HINSTANCE library, DWORD reason, void *unused)
{
    (void)library, (void)unused;
    if (reason == DLL_PROCESS_ATTACH)
        held = malloc(BYTES + 1);
    else if (reason == DLL_PROCESS_DETACH)
        free(held);
    return TRUE;
}
