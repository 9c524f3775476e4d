/* The part of os/process.h that is about threads. */
#include <stdio.h>
#include <string.h>

#include "os/clock.h"
#include "os/compiler.h"
#include "os/process.h"
#include "os/thread_usage.h"
#include "os/windows/win32.h"

static void (*end_handler)(void *state);
static OS_THREAD_LOCAL void *end_state_tls;
#define end_state OS_THIS_THREAD(end_state_tls)

static OS_THREAD_LOCAL struct {
    uint64_t due_ns;
    char text[OS_THREAD_NAME_SIZE];
} own_name_tls;
#define own_name OS_THIS_THREAD(own_name_tls)

uint32_t os_thread_id(void)
{
    return GetCurrentThreadId();
}

uint32_t os_recorded_thread_id(void)
{
    return os_thread_id();
}

uintptr_t os_thread_handle(void)
{
    return os_thread_id();
}

bool os_thread_exists(uint32_t process_id, uint32_t thread_id)
{
    (void)process_id;
    return !win32_has_ended(OpenThread(SYNCHRONIZE, FALSE, thread_id));
}

bool os_set_thread_end_handler(void (*handler)(void *state))
{
    end_handler = handler;
    return true;
}

void os_watch_thread_end(void *state)
{
    end_state = state;
}

void win32_end_thread(void)
{
    if (end_state)
        end_handler(end_state);
}

/* GetThreadDescription would allocate, and older systems lack it. A thread with no name has the program's. */
static void read_name(HANDLE thread, char name[OS_THREAD_NAME_SIZE])
{
    const THREADINFOCLASS name_information = (THREADINFOCLASS)38;
    struct {
        UNICODE_STRING string;
        wchar_t room[MAX_PATH];
    } answer;
    if (NT_SUCCESS(NtQueryInformationThread(thread, name_information, &answer, sizeof answer, NULL)) &&
        answer.string.Length)
        win32_to_utf8(answer.string.Buffer, answer.string.Length / 2, name, OS_THREAD_NAME_SIZE);
    else
        snprintf(name, OS_THREAD_NAME_SIZE, "%s", os_program_name());
}

/* This is asked for with each chunk, and under wine costs more than writing one. os_thread_name is always current. */
void os_own_thread_name(char name[OS_THREAD_NAME_SIZE])
{
    const uint64_t lifetime_ns = 50000000;
    uint64_t now_ns = os_monotonic_ns();
    if (now_ns >= own_name.due_ns) {
        read_name(GetCurrentThread(), own_name.text);
        own_name.due_ns = now_ns + lifetime_ns;
    }
    memcpy(name, own_name.text, sizeof own_name.text);
}

void os_thread_name(uint32_t thread_id, char name[OS_THREAD_NAME_SIZE])
{
    HANDLE thread = OpenThread(THREAD_QUERY_LIMITED_INFORMATION, FALSE, thread_id);
    if (thread) {
        read_name(thread, name);
        CloseHandle(thread);
    }
}

/* Only ntdll's entry points have the mark and an address. A fiber's stack ends with a null one. */
bool os_is_thread_stack_end(uintptr_t pc, uintptr_t sp, bool has_end_mark)
{
    (void)sp;
    return has_end_mark && pc;
}

bool os_is_on_signal_stack(uintptr_t address)
{
    (void)address;
    return false;
}

/* Windows counts a thread's time in steps of 16 ms, and not its faults at all, so waits are not recorded. */
void os_thread_usage_open(bool is_wanted)
{
    (void)is_wanted;
}

bool os_thread_counts_read(struct os_thread_counts *counts)
{
    (void)counts;
    return false;
}

bool os_thread_cpu_read(uint64_t *ns)
{
    *ns = 0;
    return false;
}
