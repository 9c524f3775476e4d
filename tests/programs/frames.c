/* 200 frames, of which number 123 is slow. */
#include "scenario.h"

CALLED static void countdown(int depth)
{
    MARK(10);
    if (depth > 1)
        countdown(depth - 1);
    KEEP(arguments);
}

CALLED static void load(void)
{
    MARK(50000);
    usleep(400000);
}

CALLED static void frame(int number)
{
    countdown(3);
    if (number == 123)
        load();
}

int main(void)
{
    for (int i = 0; i < 200; i++)
        frame(i);
    return 0;
}
