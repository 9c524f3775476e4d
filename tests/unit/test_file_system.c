#include "os/linux/file_system.h"
#include "tests/unit/unit.h"

enum { OVERLAY = 0x794c7630, EXT4 = 0xef53 };

static bool copies(long type, long block_size, unsigned long inodes, long name_length)
{
    return file_system_copies_on_write(
        &(struct statfs){.f_type = type, .f_bsize = block_size, .f_files = inodes, .f_namelen = name_length});
}

TEST(the_file_system_under_an_overlay_is_told_by_its_figures)
{
    assert_false(copies(OVERLAY, 4096, 65536, 255));  /* ext4 or XFS */
    assert_false(copies(OVERLAY, 4096, 65536, 256));  /* the same, above squashfs */
    assert_true(copies(OVERLAY, 4096, 0, 255));       /* Btrfs */
    assert_true(copies(OVERLAY, 131072, 65536, 255)); /* ZFS */
    assert_true(copies(OVERLAY, 4096, 65536, 512));   /* bcachefs */
    assert_false(copies(EXT4, 65536, 0, 255));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_file_system_under_an_overlay_is_told_by_its_figures)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
