// Makes an object for each letter of its input, and deletes it at the next. The first exists before any attach.
#include <cstdio>
#include <stdexcept>
#include <sys/prctl.h>

struct Widget {
    char bytes[777];
};

__attribute__((noinline)) Widget *make_widget()
{
    Widget *volatile widget = new Widget;
    return widget;
}

int main()
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    setlinebuf(stdout);
    Widget *widget = make_widget();
    puts("ready");
    while (getchar() != EOF) {
        try {
            delete widget;
            widget = make_widget();
            throw std::runtime_error("");
        } catch (const std::exception &error) {
            puts(error.what());
        }
    }
    puts("ok");
}
