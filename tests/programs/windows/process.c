/* Starts threads and processes, and ends in every way. */
#include "../scenario.h"

#include <process.h>
#include <spall_alloc.h>
#include <spall_native_auto.h>
#include <windows.h>

static volatile LONG turns;

CALLED static void terminated(void)
{
    busy_work();
    MARK(6001);
    TerminateProcess(GetCurrentProcess(), 9);
}

UNTRACED static LONG WINAPI end_quietly(EXCEPTION_POINTERS *exception)
{
    (void)exception;
    return EXCEPTION_EXECUTE_HANDLER;
}

CALLED static void crashes(void)
{
    SetUnhandledExceptionFilter(end_quietly);
    busy_work();
    MARK(6001);
    RaiseException(EXCEPTION_ACCESS_VIOLATION, EXCEPTION_NONCONTINUABLE, 0, NULL);
}

/* Not with malloc: wine 8 may hang at exit, even without the library, if it kills threads that contend for the heap. */
CALLED static DWORD WINAPI churn(void *unused)
{
    for (;; InterlockedIncrement(&turns)) {
        spall_record_alloc(&unused, 6002, NULL);
        spall_record_free(&unused);
    }
}

static void start_churning(void)
{
    for (int i = 0; i < 6; i++)
        CloseHandle(CreateThread(NULL, 0, churn, NULL, 0, NULL));
    while (turns < 20000)
        Sleep(1);
}

/* The exit kills these threads wherever they are, which may be under a lock of ours. */
CALLED static void exits_among_threads(void)
{
    start_churning();
    MARK(6001);
    ExitProcess(0x12345);
}

CALLED static void quits_among_threads(void)
{
    CHECK(spall_auto_init("out.spall"));
    start_churning();
    spall_auto_quit();
    for (LONG until = turns + 20000; turns < until;)
        Sleep(1);
}

CALLED static void last_thread_ends(void)
{
    MARK(6001);
    ExitThread(4);
}

CALLED static DWORD WINAPI brief(void *name)
{
    HRESULT(WINAPI * set_name)
    (HANDLE, const wchar_t *) = (void *)GetProcAddress(GetModuleHandleA("kernel32.dll"), "SetThreadDescription");
    MARK(6003);
    return name && FAILED(set_name(GetCurrentThread(), name));
}

CALLED static void many_threads(void)
{
    for (int i = 0; i < 500; i++) {
        HANDLE thread = CreateThread(NULL, 0, brief, i == 7 ? L"gr\u00f6\u00dfe" : NULL, 0, NULL);
        WaitForSingleObject(thread, INFINITE);
        CloseHandle(thread);
    }
}

CALLED static void child(void)
{
    MARK(6004);
}

CALLED static void parent(void)
{
    for (int i = 0; i < 3; i++)
        CHECK(_spawnl(_P_WAIT, arguments[0], "process", "child", NULL) == 0);
    MARK(6001);
}

CALLED static void long_run(void)
{
    void *early = malloc(6005);
    KEEP(early);
    for (int i = 0; i < 40; i++)
        busy_work();
    MARK(6001);
}

CALLED static void waits_for_input(void)
{
    MARK(6001);
    puts("ready");
    fflush(stdout);
    getchar();
}

int main(int count, char **words)
{
    CHECK(count > 1);
    arguments = words;
    SCENARIO(terminated)
    SCENARIO(crashes)
    SCENARIO(exits_among_threads)
    SCENARIO(quits_among_threads)
    SCENARIO(last_thread_ends)
    SCENARIO(many_threads)
    SCENARIO(child)
    SCENARIO(parent)
    SCENARIO(long_run)
    SCENARIO(waits_for_input)
    return 0;
}
