/* Prints the results of `check`, as text or as JSON. */
#include <math.h>
#include <stdio.h>

#include "tool/cli/check/check.h"

static const char *const outcome_labels[] = {"ok", "UNDECIDED", "FAILED"};
static const char *const outcome_keys[] = {"ok", "undecided", "failed"};

static void reject(struct check *check, const char *suffix, const char *format, va_list arguments)
{
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    g_autofree char *whole = g_strconcat(raw, suffix, NULL);
    const char *reason = intern_printable(text_of(whole));
    if (!g_ptr_array_find(check->rejections, reason, NULL))
        g_ptr_array_add(check->rejections, (void *)reason);
}

void check_reject(struct check *check, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    reject(check, "", format, arguments);
    va_end(arguments);
}

void check_reject_as_incomplete(struct check *check, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!check->allows_incomplete)
        reject(check, " (unless --allow-incomplete is given)", format, arguments);
    va_end(arguments);
}

static void print_outcome(enum outcome outcome)
{
    static const enum style styles[] = {STYLE_GREEN, STYLE_YELLOW, STYLE_RED};
    printf("%s%s%s: ", style(styles[outcome]), outcome_labels[outcome], style(STYLE_PLAIN));
}

static void print_figure(struct interval figure, number_formatter *format)
{
    fputs(format_estimate(figure, format).text, stdout);
    if (figure.low != figure.high)
        printf(" (%s%s)", format == format_duration ? "" : "95%: ", format_interval(figure, format).text);
}

static json_object *start_result(struct check *check, const struct judgement *judgement)
{
    check->worst = MAX(check->worst, judgement->outcome);
    if (!check->results) {
        print_outcome(judgement->outcome);
        printf("%s ", judgement->subject);
        return NULL;
    }
    json_object *result = json_append_object(check->results);
    json_set_text(result, "flag", judgement->flag);
    json_set_text(result, "result", outcome_keys[judgement->outcome]);
    json_set_bool(result, "passed", judgement->outcome == PASSED);
    json_set_interval(result, "value", judgement->figure);
    return result;
}

json_object *check_show(struct check *check, const struct judgement *judgement)
{
    json_object *result = start_result(check, judgement);
    if (result) {
        json_set_estimate(result, "limit", judgement->limit);
        return result;
    }
    print_figure(judgement->figure, judgement->format);
    printf(" against --%s %s", judgement->flag, judgement->format(judgement->limit).text);
    if (judgement->outcome == FAILED)
        printf(", over by %s", judgement->format(judgement->figure.value - judgement->limit).text);
    putchar('\n');
    return NULL;
}

json_object *check_show_growth(struct check *check, const struct judgement *judgement, struct interval before)
{
    json_object *result = start_result(check, judgement);
    if (result) {
        json_set_interval(result, "baseline", before);
        json_set_estimate(result, "limit", floor(before.value * (1 + judgement->limit) + 1e-6));
        return result;
    }
    fputs("went from ", stdout);
    print_figure(before, judgement->format);
    fputs(" to ", stdout);
    print_figure(judgement->figure, judgement->format);
    if (before.value > 0)
        printf(", %+.1f%%", 100 * (judgement->figure.value / before.value - 1));
    printf(" against --%s %g%%\n", judgement->flag, 100 * judgement->limit);
    return NULL;
}

static bool is_sampled(const struct heap_profile *profile)
{
    return profile && profile->coarseness.is_sampled;
}

int check_finish(struct check *check)
{
    const struct diagnostics *diagnostics = &check->context->diagnostics;
    enum outcome outcome = check->rejections->len ? FAILED : check->worst;
    bool is_exact = !is_sampled(check->profile) && !is_sampled(check->baseline);
    if (check->results) {
        json_object *document = json_document(diagnostics);
        json_set_bool(document, "passed", outcome == PASSED);
        json_set_text(document, "result", outcome_keys[outcome]);
        json_set_bool(document, "exact", is_exact);
        json_object_object_add(document, "checks", json_object_get(check->results));
        json_set_texts(document, "rejections", check->rejections);
        if (check->profile)
            json_set_ignored(document, check->profile, check->context->metric);
        json_print(document);
    } else {
        if (check->worst == UNDECIDED && !is_exact)
            puts("Too few samples to decide: record at a finer rate, or at 1 for exact figures.");
        if (check->profile)
            print_ignored(check->profile, check->context->metric);
        print_diagnostics(diagnostics, check->judged_figures);
        EACH_POINTER (const char, rejection, check->rejections) {
            print_outcome(FAILED);
            puts(rejection);
        }
    }
    return outcome == PASSED ? STATUS_DONE : STATUS_CHECK_FAILED;
}
