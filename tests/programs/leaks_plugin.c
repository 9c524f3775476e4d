/* A plugin that holds blocks for leaks.c. */
void *plugin_global;
__thread void *plugin_thread_local;

void plugin_keep(void *first, void *second);

void plugin_keep(void *first, void *second)
{
    plugin_global = first;
    plugin_thread_local = second;
}
