/* The part of os/process.h that is about the process. */
#include "os/process.h"

#include <string.h>

#include "os/clock.h"
#include "os/cpu.h"
#include "os/mapped_file.h"
#include "os/memory.h"
#include "os/windows/modules.h"
#include "os/windows/win32.h"

BOOLEAN NTAPI RtlDllShutdownInProgress(void);

bool win32_is_exiting(void)
{
    return RtlDllShutdownInProgress();
}

uint32_t os_process_id(void)
{
    return GetCurrentProcessId();
}

uint32_t os_parent_process_id(void)
{
    PROCESS_BASIC_INFORMATION process = {0};
    NtQueryInformationProcess(GetCurrentProcess(), ProcessBasicInformation, &process, sizeof process, NULL);
    return (uint32_t)process.InheritedFromUniqueProcessId;
}

bool os_process_has_ended(uint32_t process_id)
{
    return win32_has_ended(OpenProcess(SYNCHRONIZE, FALSE, process_id));
}

bool win32_has_ended(HANDLE opened)
{
    if (!opened)
        return GetLastError() == ERROR_INVALID_PARAMETER;
    bool has_ended = WaitForSingleObject(opened, 0) == WAIT_OBJECT_0;
    CloseHandle(opened);
    return has_ended;
}

/* Only a container would have paths of its own. */
uint32_t os_path_namespace(void)
{
    return 0;
}

/* An elevated program gets its environment from the user who allowed that. */
bool os_is_privileged(void)
{
    return false;
}

const char *os_program_name(void)
{
    return win32_program_name;
}

void os_host_name(char name[OS_HOST_NAME_SIZE])
{
    wchar_t wide[MAX_COMPUTERNAME_LENGTH + 1] = L"";
    GetComputerNameW(wide, &(DWORD){COUNT_OF(wide)});
    win32_to_utf8(wide, -1, name, OS_HOST_NAME_SIZE);
}

uint64_t os_random_seed(void)
{
    return cpu_ticks() ^ os_wall_clock_ns() << 16 ^ (uint64_t)os_process_id() << 40;
}

/* It is only shown, so escaped quotes need no care. */
size_t os_read_command_line(char *words, size_t capacity)
{
    win32_to_utf8(GetCommandLineW(), -1, words, capacity);
    size_t length = 0;
    bool is_quoted = false;
    for (const char *letter = words; *letter; letter++) {
        if (*letter == '"')
            is_quoted = !is_quoted;
        else if (*letter != ' ' || is_quoted)
            words[length++] = *letter;
        else if (length > 0 && words[length - 1])
            words[length++] = '\0';
    }
    words[length] = '\0';
    return length + (length > 0 && words[length - 1]);
}

/* The system's variables are UTF-16. Each value that has been asked for is kept here, in UTF-8. */
struct value {
    struct value *next;
    char text[2 * OS_PATH_SIZE];
};
static struct value *_Atomic values;

static const char *keep_once(struct value *fresh)
{
    for (const struct value *value = values; value; value = value->next) {
        if (strcmp(value->text, fresh->text) == 0) {
            os_unmap(fresh, sizeof *fresh);
            return value->text;
        }
    }
    fresh->next = values;
    while (!atomic_compare_exchange_weak(&values, &fresh->next, fresh)) {
    }
    return fresh->text;
}

const char *os_variable(const char *name)
{
    wchar_t wide_name[MAX_PATH] = L"";
    MultiByteToWideChar(CP_UTF8, 0, name, -1, wide_name, COUNT_OF(wide_name) - 1);
    DWORD length = GetEnvironmentVariableW(wide_name, NULL, 0);
    wchar_t *wide = length ? os_map(length * sizeof *wide) : NULL;
    struct value *fresh = wide ? os_map(sizeof *fresh) : NULL;
    if (fresh) {
        GetEnvironmentVariableW(wide_name, wide, length);
        win32_to_utf8(wide, -1, fresh->text, sizeof fresh->text);
    }
    os_unmap(wide, length * sizeof *wide);
    return fresh ? keep_once(fresh) : NULL;
}

bool os_put_variable(char *assignment) /* NOLINT(readability-non-const-parameter): Linux keeps it */
{
    size_t length = strlen(assignment) + 1;
    wchar_t *wide = os_map(length * sizeof *wide);
    wchar_t *sign =
        wide && MultiByteToWideChar(CP_UTF8, 0, assignment, -1, wide, (int)length) ? wcschr(wide, '=') : NULL;
    if (sign)
        *sign = '\0';
    bool is_set = sign && SetEnvironmentVariableW(wide, sign + 1);
    os_unmap(wide, length * sizeof *wide);
    return is_set;
}
