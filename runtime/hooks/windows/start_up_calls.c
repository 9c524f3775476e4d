/* A linker leaves out a DLL that nothing calls, and a program may call none of our functions. mingw's start-up code
 * calls these, which by default do nothing. Since we export them, -lspall-alloc is enough to load the library, and to
 * start it before the DLL that links it. */

int set_arguments(void) __asm__("_setargv");
int set_wide_arguments(void) __asm__("_wsetargv");
int enter_dll(void) __asm__("DllEntryPoint");

int set_arguments(void)
{
    return 0;
}

int set_wide_arguments(void)
{
    return 0;
}

int enter_dll(void)
{
    return 1;
}
