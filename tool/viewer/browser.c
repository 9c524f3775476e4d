#include "tool/viewer/browser.h"

#include <glib.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

/* A launcher that fails does so quickly. One that is still running after this long is assumed to be the browser. */
enum { WAIT_MICROSECONDS = 1000000, POLL_MICROSECONDS = 10000 };

static bool is_set(const char *variable)
{
    const char *value = g_getenv(variable);
    return value && value[0];
}

/* So that the browser outlives the terminal. */
static void leave_session(void *unused)
{
    (void)unused;
    setsid();
}

static char *launch(char **words)
{
    g_autoptr(GError) error = NULL;
    GPid pid;
    if (!g_spawn_async(NULL, words, NULL,
                       G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL |
                           G_SPAWN_STDERR_TO_DEV_NULL,
                       leave_session, NULL, &pid, &error))
        return g_strdup_printf("%s %s", words[0],
                               error->code == G_SPAWN_ERROR_NOENT ? "is not installed" : "cannot be run");
    int status = 0;
    for (int waited = 0; waited < WAIT_MICROSECONDS && waitpid(pid, &status, WNOHANG) == 0; waited += POLL_MICROSECONDS)
        g_usleep(POLL_MICROSECONDS);
    return status == 0 ? NULL : g_strdup_printf("%s failed", words[0]);
}

/* The path takes the place of %s, or else comes last. */
static char *run_command_line(const char *line, const char *path)
{
    g_auto(GStrv) given = NULL;
    if (!g_shell_parse_argv(line, NULL, &given, NULL))
        return g_strdup("BROWSER is not a valid command");
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    for (char **word = given; *word; word++) {
        g_auto(GStrv) parts = g_strsplit(*word, "%s", -1);
        g_ptr_array_add(words, g_strjoinv(path, parts));
    }
    if (!strstr(line, "%s"))
        g_ptr_array_add(words, g_strdup(path));
    g_ptr_array_add(words, NULL);
    return launch((char **)words->pdata);
}

char *browser_open(const char *path)
{
    g_autofree char *whole_path = g_canonicalize_filename(path, NULL);
    if (!is_set("BROWSER"))
        return is_set("DISPLAY") || is_set("WAYLAND_DISPLAY") ? run_command_line("xdg-open", whole_path)
                                                              : g_strdup("there is no display");
    /* By convention, BROWSER may list several commands, separated by colons. */
    g_auto(GStrv) lines = g_regex_split_simple(":(?!//)", g_getenv("BROWSER"), G_REGEX_RAW, 0);
    char *failure = NULL;
    for (char **line = lines; *line && (line == lines || failure); line++) {
        g_free(failure);
        failure = run_command_line(*line, whole_path);
    }
    return failure;
}
