/* On NTFS a name can outlast its removal, which it never does under wine. So the two system calls are stood in for. */
#include "tests/unit/unit.h"

#include <errno.h>

#include "os/file.h"
#include "os/windows/win32.h"

#define DELETE_PENDING ((NTSTATUS)0xc0000056)

enum { DISPOSITION_WITH_FLAGS = 64, DELETE_AS_POSIX_DOES = 3 };

static bool has_posix_removal, is_pending;

NTSTATUS stand_in_create(HANDLE *file) __asm__("NtCreateFile");
NTSTATUS stand_in_change(HANDLE file, void *status, const ULONG *request, ULONG size,
                         int kind) __asm__("NtSetInformationFile");

NTSTATUS stand_in_create(HANDLE *file)
{
    *file = NULL;
    return is_pending ? DELETE_PENDING : 0;
}

/* Another program has every file open. */
NTSTATUS stand_in_change(HANDLE file, void *status, const ULONG *request, ULONG size, int kind)
{
    (void)file, (void)status;
    if (kind == DISPOSITION_WITH_FLAGS && (!has_posix_removal || size != sizeof *request))
        return (NTSTATUS)STATUS_INVALID_PARAMETER;
    is_pending = kind != DISPOSITION_WITH_FLAGS || *request != DELETE_AS_POSIX_DOES;
    return 0;
}

TEST(a_removed_name_is_free_at_once)
{
    has_posix_removal = true;
    is_pending = false;
    assert_true(os_remove_folder(OS_WORKING_FOLDER, "out.capture"));
    assert_true(os_make_folder(OS_WORKING_FOLDER, "out.capture"));
}

TEST(a_name_that_lingers_counts_as_taken)
{
    has_posix_removal = false;
    is_pending = false;
    assert_true(os_remove_folder(OS_WORKING_FOLDER, "out.capture"));
    assert_false(os_make_folder(OS_WORKING_FOLDER, "out.capture"));
    assert_int_equal(errno, EEXIST);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_removed_name_is_free_at_once),
        cmocka_unit_test(a_name_that_lingers_counts_as_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
