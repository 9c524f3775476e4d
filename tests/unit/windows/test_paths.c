/* The forms of paths that wine never gives us. */
#include "tests/unit/unit.h"

#include "os/path.h"
#include "os/windows/win32.h"

TEST(paths_are_spelled_for_wsl)
{
    static const char *const cases[][2] = {
        {"C:\\Games\\a b.capture", "/mnt/c/Games/a b.capture"},
        {"\\\\?\\d:\\a.capture", "/mnt/d/a.capture"},
        {"\\\\wsl$\\Debian\\home\\a.capture", "/home/a.capture"},
        {"\\\\?\\UNC\\wsl.localhost\\Ubuntu-24.04\\a.capture", "/a.capture"},
        {"\\\\server\\share\\a.capture", "//server/share/a.capture"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        char path[OS_PATH_SIZE];
        snprintf(path, sizeof path, "%s", cases[i][0]);
        os_path_tidy(path);
        win32_path_in_wsl(path);
        assert_string_equal(path, cases[i][1]);
    }
}

TEST(a_folder_on_a_share_keeps_its_server)
{
    char folder[OS_PATH_SIZE];
    assert_true(os_path_of_folder("//server/share/a/../b/out.spall", strlen("//server/share/a/../b/"), folder));
    assert_string_equal(folder, "//server/share/b/");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_are_spelled_for_wsl),
        cmocka_unit_test(a_folder_on_a_share_keeps_its_server),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
