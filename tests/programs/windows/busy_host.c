/* Is not linked with the library, and loads a DLL that is, while other threads allocate. */
#include "../scenario.h"

#include <windows.h>

enum { THREAD_COUNT = 3 };
static volatile LONG turns, is_done;

static DWORD WINAPI churn(void *unused)
{
    for (; !is_done; InterlockedIncrement(&turns))
        MARK(3002);
    return unused != NULL;
}

int main(int count, char **words)
{
    CHECK(count > 1);
    HANDLE threads[THREAD_COUNT];
    for (int i = 0; i < THREAD_COUNT; i++)
        threads[i] = CreateThread(NULL, 0, churn, NULL, 0, NULL);
    while (turns < 1000)
        Sleep(1);
    void (*work)(void) = (void *)GetProcAddress(LoadLibraryA(words[1]), "plugin_work");
    CHECK(work);
    work();
    is_done = 1;
    return WaitForMultipleObjects(THREAD_COUNT, threads, TRUE, INFINITE) == WAIT_FAILED;
}
