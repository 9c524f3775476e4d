#include "tool/cli/cli.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tool/capture/formatting.h"
#include "tool/cli/progress.h"
#include "tool/symbols/search_path.h"

enum { FIRST_FLAG_CODE = 256, HELP_COLUMN = 26 };

static void say(const char *format, va_list arguments)
{
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    g_autoptr(GString) line = g_string_new("spall-alloc: ");
    append_printable(line, text_of(raw));
    progress_clear();
    fprintf(stderr, "%s\n", line->str);
}

void cli_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

int cli_fail(const struct invocation *invocation, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    return invocation->command->usage_status;
}

void cli_say_diagnostics(const struct diagnostics *diagnostics)
{
    EACH_POINTER (const char, warning, diagnostics->warnings)
        cli_say("warning: %s", warning);
    EACH_POINTER (const char, note, diagnostics->notes)
        cli_say("note: %s", note);
}

struct capture *cli_open_capture(const char *path, struct names *names)
{
    /* Raise the limit on open files: a replay keeps one open for each recorded process that ran at the same time. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    struct error error;
    struct capture *capture = capture_open(path, &error);
    if (capture)
        names_load_saved(names, capture);
    else
        cli_say("%s", error.text);
    return capture;
}

const char *cli_flag(const struct invocation *invocation, const char *name)
{
    for (guint i = invocation->flags->len; i-- > 0;) {
        const struct given_flag *given = &g_array_index(invocation->flags, struct given_flag, i);
        if (strcmp(given->flag->name, name) == 0)
            return given->value;
    }
    return NULL;
}

GPtrArray *cli_flag_values(const struct invocation *invocation, const char *name)
{
    GPtrArray *values = g_ptr_array_new();
    for (guint i = 0; i < invocation->flags->len; i++) {
        const struct given_flag *given = &g_array_index(invocation->flags, struct given_flag, i);
        if (strcmp(given->flag->name, name) == 0)
            g_ptr_array_add(values, (void *)given->value);
    }
    return values;
}

const struct flag *cli_find_flag(const struct invocation *invocation, const char *name)
{
    for (const struct flag *flag = invocation->command->flags; flag->name; flag++)
        if (strcmp(flag->name, name) == 0)
            return flag;
    return NULL;
}

static const char *value_or_default(const struct invocation *invocation, const char *name)
{
    const struct flag *flag = cli_find_flag(invocation, name);
    const char *given = cli_flag(invocation, name);
    return given || !flag ? given : flag->default_value;
}

bool flag_choice(const struct invocation *invocation, const char *name, int *value)
{
    const char *text = value_or_default(invocation, name);
    if (!text)
        return true;
    const char *const *choices = cli_find_flag(invocation, name)->choices;
    g_autofree char *word = g_strstrip(g_strdup(text));
    for (int i = 0; choices[i]; i++) {
        if (g_ascii_strcasecmp(word, choices[i]) == 0) {
            *value = i;
            return true;
        }
    }
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    cli_say("bad --%s '%s': use one of %s", name, text, list);
    return false;
}

bool flag_quantity(const struct invocation *invocation, const char *name,
                   bool (*parse)(const char *, uint64_t *, struct error *), uint64_t *value)
{
    const char *text = value_or_default(invocation, name);
    struct error error;
    if (!text || parse(text, value, &error))
        return true;
    cli_say("bad --%s '%s': %s", name, text, error.text);
    return false;
}

static void print_help(const struct command *command)
{
    printf("usage: spall-alloc %s [flags] %s\n\n%s.\n\n", command->name, command->operands,
           command->summary ? command->summary : "For the library's own use");
    if (command->details)
        printf("%s\n", command->details);
    for (const struct flag *flag = command->flags; flag->name; flag++) {
        if (!flag->help)
            continue;
        g_autofree char *letter = flag->letter ? g_strdup_printf("-%c, ", flag->letter) : g_strdup("");
        g_autofree char *spelling =
            g_strdup_printf("%s--%s %s", letter, flag->name, flag->value_name ? flag->value_name : "");
        printf("  %-*s %s\n", HELP_COLUMN - 1, spelling, flag->help);
    }
    printf("\nexample: %s\n", command->example);
}

static const struct flag *flag_for_code(const struct command *command, int code)
{
    for (const struct flag *flag = command->flags; flag->name; flag++)
        if (code == FIRST_FLAG_CODE + (flag - command->flags) || code == flag->letter)
            return flag;
    return NULL;
}

static bool add_search_place(const struct given_flag *given)
{
    bool is_sysroot = strcmp(given->flag->name, "sysroot") == 0;
    if (!is_sysroot && strcmp(given->flag->name, "symbols") != 0)
        return true;
    if (access(given->value, R_OK) != 0) {
        cli_say("bad --%s '%s': %s", given->flag->name, given->value, g_strerror(errno));
        return false;
    }
    if (is_sysroot && !g_file_test(given->value, G_FILE_TEST_IS_DIR)) {
        cli_say("bad --sysroot '%s': it is not a folder; for a single file, use --symbols", given->value);
        return false;
    }
    (is_sysroot ? search_path_add_sysroot : search_path_add_symbols)(given->value);
    return true;
}

int cli_invoke(const struct command *command, int count, char **arguments)
{
    g_autoptr(GArray) options = g_array_new(TRUE, TRUE, sizeof(struct option));
    g_autoptr(GString) letters = g_string_new(command->runs_program ? "+:h" : ":h");
    for (const struct flag *flag = command->flags; flag->name; flag++) {
        struct option option = {flag->name, flag->value_name ? required_argument : no_argument, NULL,
                                FIRST_FLAG_CODE + (int)options->len};
        g_array_append_val(options, option);
        if (flag->letter)
            g_string_append_printf(letters, "%c%s", flag->letter, flag->value_name ? ":" : "");
    }
    g_array_append_val(options, ((struct option){"help", no_argument, NULL, 'h'}));

    g_autoptr(GArray) flags = g_array_new(FALSE, FALSE, sizeof(struct given_flag));
    struct invocation invocation = {.command = command, .flags = flags};
    for (int code; (code = getopt_long(count, arguments, letters->str, (void *)options->data, NULL)) != -1;) {
        struct given_flag given = {flag_for_code(command, code), optarg ? optarg : ""};
        if (code == 'h') {
            print_help(command);
            return STATUS_DONE;
        }
        if (code == ':')
            return cli_fail(&invocation, "%s needs a value", arguments[optind - 1]);
        if (!given.flag) {
            char letter[] = {'-', (char)optopt, '\0'};
            return cli_fail(&invocation, "%s does not take %s; see spall-alloc %s --help", command->name,
                            optopt > 0 && optopt < FIRST_FLAG_CODE ? letter : arguments[optind - 1], command->name);
        }
        if (!add_search_place(&given))
            return command->usage_status;
        g_array_append_val(flags, given);
    }
    invocation.operands = arguments + optind;
    invocation.operand_count = count - optind;
    return command->run(&invocation);
}
