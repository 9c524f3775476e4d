/* Breaks one rule of the library's locks, to show that its assertions can fail. Linked with the objects of os/. */
#include <string.h>

#include "os/critical.h"
#include "os/lock.h"

int main(int argc, char **argv)
{
    static struct os_lock first, second;
    const char *rule = argc > 1 ? argv[1] : "";
    if (strcmp(rule, "critical") != 0)
        os_critical_enter();
    os_lock(&first, LOCK_RING);
    os_lock(&second, strcmp(rule, "order") == 0 ? LOCK_RECORDING : LOCK_IMAGE_FILE);
    os_unlock(strcmp(rule, "release") == 0 ? &first : &second);
    os_unlock(&first);
    return 0;
}
