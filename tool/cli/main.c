#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "tool/capture/new_file.h"
#include "tool/cli/cli.h"

static void print_overview(FILE *stream)
{
    fputs("usage: spall-alloc COMMAND [flags] ...\n\n"
          "Traces a program's calls and samples its allocations, onto one timeline.\n\n",
          stream);
    for (const struct command *command = commands; command->name; command++)
        if (command->summary)
            fprintf(stream, "  %-8s%s\n", command->name, command->summary);
    fprintf(stream, "\nEach command has --help.\nexample: %s\n", commands[0].example);
}

/* If descriptor 0, 1 or 2 is closed, a file that we open could get its number, and our messages would be written into
 * that file. The placeholders are close-on-exec, so a program that `run` starts still finds them closed. */
static void fill_closed_standard_descriptors(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC);
}

/* GLib's default handler would abort. The only fatal error that we can get from GLib is out of memory. */
static void on_fatal_error(const char *domain, GLogLevelFlags level, const char *message, void *unused)
{
    (void)domain, (void)level, (void)unused;
    fprintf(stderr, "spall-alloc: cannot continue: %s\n", message);
    new_file_discard();
    _exit(STATUS_BAD_INPUT);
}

static int dispatch(int count, char **arguments)
{
    if (count < 2) {
        print_overview(stderr);
        return STATUS_BAD_INPUT;
    }
    const char *word = arguments[1];
    bool wants_help = strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
    if (wants_help && count == 2) {
        print_overview(stdout);
        return STATUS_DONE;
    }
    if (strcmp(word, "--version") == 0) {
        printf("spall-alloc %s (capture format %d)\n", PRODUCT_VERSION, CAPTURE_VERSION);
        return STATUS_DONE;
    }
    const char *name = wants_help ? arguments[2] : word;
    for (const struct command *command = commands; command->name; command++)
        if (strcmp(name, command->name) == 0)
            return wants_help ? cli_invoke(command, 2, (char *[]){arguments[2], "--help", NULL})
                              : cli_invoke(command, count - 1, arguments + 1);
    cli_say("there is no command '%s'; see spall-alloc --help", name);
    return STATUS_BAD_INPUT;
}

int main(int count, char **arguments)
{
    fill_closed_standard_descriptors();
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, on_fatal_error, NULL);
    int status = dispatch(count, arguments);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        cli_say("cannot write to standard output: %s", g_strerror(errno));
        return STATUS_BAD_INPUT;
    }
    return status;
}
