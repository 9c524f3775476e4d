#include "scenario.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

enum { LAST_DESCRIPTOR = 1023 };

CALLED static void check_untouched(int fd)
{
    struct stat status;
    CHECK(fstat(fd, &status) == 0 && status.st_size == 0 && write(fd, "x", 1) == 1 && ftruncate(fd, 0) == 0);
}

CALLED static int open_own_file(void)
{
    return open("own.txt", O_WRONLY | O_CREAT | O_APPEND | O_TRUNC, 0600);
}

CALLED static void lowest_numbers(void)
{
    busy_work();
    for (int i = 0; i < 4; i++)
        printf("%d\n", open_own_file());
    MARK(1234);
}

CALLED static void closes_all(void)
{
    for (int round = 0; round < 2; round++) {
        closefrom(3);
        for (int fd = 3; fd < 20; fd++)
            CHECK(open_own_file() == fd);
        busy_work();
        for (int fd = 3; fd < 20; fd++)
            check_untouched(fd);
    }
    MARK(1234);
}

CALLED static void replaces_ours(void)
{
    int own = open_own_file();
    DIR *listing = opendir("/proc/self/fd");
    for (struct dirent *entry; (entry = readdir(listing));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > own && fd != dirfd(listing))
            dup2(own, fd);
    }
    dup2(own, LAST_DESCRIPTOR);
    busy_work();
    check_untouched(own);
    check_untouched(LAST_DESCRIPTOR);
    MARK(1234);
}

/* The exit summary must not land in the file that took standard error's number. */
CALLED static void reuses_standard_error(void)
{
    close(STDERR_FILENO);
    CHECK(open_own_file() == STDERR_FILENO);
    busy_work();
    MARK(1234);
}

int main(int count, char **words)
{
    CHECK(count > 1);
    arguments = words;
    SCENARIO(lowest_numbers)
    SCENARIO(closes_all)
    SCENARIO(replaces_ours)
    SCENARIO(reuses_standard_error)
    puts("done");
    return 0;
}
