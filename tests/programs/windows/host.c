/* Calls nothing of the library's, and imports plugin.c if it is built with IMPORTS_PLUGIN. */
#include "../scenario.h"

void plugin_work(void);

int main(void)
{
    MARK(3001);
#ifdef IMPORTS_PLUGIN
    plugin_work();
#endif
    return 0;
}
