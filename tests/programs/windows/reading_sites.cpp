/* Allocates through each part of the runtime. With an argument, it then ends with that status, or by being killed. */
#include <windows.h>

#include <cstdio>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

#define NOINLINE __attribute__((noinline))

struct Enemy {
    double position[3];
};

void *volatile kept;
void *main_fiber;

static inline __attribute__((always_inline)) void spawn()
{
    Enemy *enemy = new Enemy;
    kept = enemy;
}

NOINLINE void with_new()
{
    spawn();
    kept = nullptr;
}

NOINLINE void with_vector()
{
    std::vector<Enemy> enemies(5);
    kept = enemies.data();
}

NOINLINE void with_string()
{
    std::string text(100, 'x');
    kept = &text[0];
}

NOINLINE void with_copy()
{
    kept = _strdup("a name");
}

NOINLINE void in_thread()
{
    kept = malloc(1001);
}

NOINLINE void WINAPI in_fiber(void *)
{
    kept = malloc(1002);
    SwitchToFiber(main_fiber);
}

NOINLINE void never_called()
{
    kept = malloc(1003);
}

int main(int argc, char **argv)
{
    with_new();
    with_vector();
    with_string();
    with_copy();
    std::thread(in_thread).join();
    main_fiber = ConvertThreadToFiber(nullptr);
    SwitchToFiber(CreateFiber(0, in_fiber, nullptr));
    if (argc > 2)
        never_called();
    if (argc > 1 && strcmp(argv[1], "killed") == 0)
        TerminateProcess(GetCurrentProcess(), 1);
    return argc > 1 ? (int)strtoul(argv[1], nullptr, 0) : 0;
}
