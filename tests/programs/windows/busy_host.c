/* Is not linked with the library, and loads a DLL that is, while other threads allocate. */
#include "../scenario.h"

#include <windows.h>

static volatile LONG turns;

static DWORD WINAPI churn(void *unused)
{
    for (;; InterlockedIncrement(&turns)) {
        MARK(3002);
        KEEP(unused);
    }
}

int main(int count, char **words)
{
    CHECK(count > 1);
    for (int i = 0; i < 3; i++)
        CloseHandle(CreateThread(NULL, 0, churn, NULL, 0, NULL));
    while (turns < 1000)
        Sleep(1);
    void (*work)(void) = (void *)GetProcAddress(LoadLibraryA(words[1]), "plugin_work");
    CHECK(work);
    work();
    return 0;
}
