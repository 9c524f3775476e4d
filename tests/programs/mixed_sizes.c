/* 100,000 blocks each of 16, 4,000 and 100,000 bytes, in a fixed rotation that a periodic sampler would lock on to. */
#include "scenario.h"

int main(void)
{
    for (int i = 0; i < 100000; i++) {
        MARK(16);
        MARK(4000);
        MARK(100000);
    }
    return 0;
}
