#include "tool/cli/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "tool/replay/replay.h"

enum { REDRAW_MICROSECONDS = 100000 };

static struct {
    const char *activity;
    int pass, pass_count;
    double last_share;
    int64_t drawn_at;
    bool is_shown;
} progress;

static void draw(double share)
{
    progress.pass += share <= progress.last_share && progress.pass + 1 < progress.pass_count;
    progress.last_share = share;
    int64_t now = g_get_monotonic_time();
    if (progress.is_shown && now - progress.drawn_at < REDRAW_MICROSECONDS)
        return;
    fprintf(stderr, "\rspall-alloc: %s %3.0f%%", progress.activity,
            100 * (progress.pass + share) / progress.pass_count);
    progress.drawn_at = now;
    progress.is_shown = true;
}

void progress_start(const char *activity, int pass_count)
{
    progress.activity = activity;
    progress.pass = 0;
    progress.pass_count = pass_count;
    progress.last_share = 0;
    if (isatty(STDERR_FILENO))
        replay_report_progress(draw);
}

void progress_clear(void)
{
    if (progress.is_shown)
        fputs("\r\033[K", stderr);
    progress.is_shown = false;
}
