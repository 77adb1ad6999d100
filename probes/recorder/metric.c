#include <inferprof/metric.h>

#include "ggml/plain_line.h"

#include <langinfo.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define DIGITS "0123456789"
#define MATCH_LIMIT 100000 /* steps on one line, so that no pattern stalls us */

struct ifp_metric {
    ifp_metric_sink *sink;
    void *context;
    pcre2_code *pattern;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    locale_t plain;
    bool has_decimal_comma; /* in the locale that the program inherits */
    ifp_plain_line line;
    char group[IFP_SPEED_LINE_BYTES + 1];
};

static bool has_decimal_comma(void)
{
    locale_t users = newlocale(LC_NUMERIC_MASK, "", (locale_t)0);
    if (!users)
        return false;
    bool is_comma = nl_langinfo_l(RADIXCHAR, users)[0] == ',';
    freelocale(users);
    return is_comma;
}

static ifp_status compile(ifp_metric *metric, const char *pattern, ifp_error *err)
{
    int code;
    PCRE2_SIZE offset;
    metric->pattern =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, 0, &code, &offset, NULL);
    if (!metric->pattern) {
        PCRE2_UCHAR why[160];
        pcre2_get_error_message(code, why, sizeof why);
        return ifp_fail(err, IFP_ERR_USAGE, "--metric is no regular expression: %s, at byte %zu",
                        (const char *)why, (size_t)offset);
    }
    metric->match = pcre2_match_data_create_from_pattern(metric->pattern, NULL);
    metric->limits = pcre2_match_context_create(NULL);
    metric->plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!metric->match || !metric->limits || !metric->plain)
        return ifp_fail_memory(err);
    metric->has_decimal_comma = has_decimal_comma();
    pcre2_set_match_limit(metric->limits, MATCH_LIMIT);
    return IFP_OK;
}

ifp_status ifp_metric_open(const char *pattern, ifp_metric_sink *sink, void *context,
                           ifp_metric **out, ifp_error *err)
{
    ifp_metric *metric = calloc(1, sizeof *metric);
    if (!metric)
        return ifp_fail_memory(err);
    metric->sink = sink;
    metric->context = context;
    ifp_status status = compile(metric, pattern, err);
    if (status == IFP_OK)
        *out = metric;
    else
        ifp_metric_close(metric);
    return status;
}

static size_t digits_after_mark(const char *at)
{
    return *at == '.' || *at == ',' ? strspn(at + 1, DIGITS) : 0;
}

/* Rewrites 12,5 and 1,234.5 and 1.234,5 in place as C spells them. Only the locale tells what
 * 1,234 is. A list such as 12,3.5 stays. */
static void respell_number(char *number, bool has_decimal_comma)
{
    char *end = number + strspn(number, DIGITS), *at = end, group_mark = *at;
    bool may_group = end - number <= 3 && *number != '0' && end > number;
    if (may_group && digits_after_mark(at) == 3 &&
        (digits_after_mark(at + 4) > 0 || (group_mark == ',' && !has_decimal_comma))) {
        for (; *at == group_mark && digits_after_mark(at) == 3; at += 4, end += 3)
            memmove(end, at + 1, 3);
    }
    size_t decimals = digits_after_mark(at);
    if (decimals > 0 && digits_after_mark(at + 1 + decimals) == 0)
        *at = '.';
    memmove(end, at, strlen(at) + 1);
}

static double first_number(const ifp_metric *metric, char *text)
{
    char *at = text + strcspn(text, DIGITS);
    at -= at > text && at[-1] == '.';
    bool negative = at > text && at[-1] == '-';
    respell_number(at, metric->has_decimal_comma);
    double number = strtod_l(at, NULL, metric->plain);
    return !negative && isnormal(number) ? number : NAN;
}

/* A negative `group` is one that the pattern lacks. */
static double number_in(ifp_metric *metric, int group)
{
    PCRE2_SIZE length = sizeof metric->group;
    if (group < 0 || pcre2_substring_copy_bynumber(metric->match, (uint32_t)group,
                                                   (PCRE2_UCHAR *)metric->group, &length) != 0)
        return NAN;
    return first_number(metric, metric->group);
}

static int group_named(const ifp_metric *metric, const char *name)
{
    return pcre2_substring_number_from_name(metric->pattern, (PCRE2_SPTR)name);
}

static void match_line(ifp_metric *metric, size_t length)
{
    int groups = pcre2_match(metric->pattern, (PCRE2_SPTR)metric->line.text, length, 0, 0,
                             metric->match, metric->limits);
    if (groups < 1)
        return;
    const PCRE2_SIZE *spans = pcre2_get_ovector_pointer(metric->match);
    size_t group = groups > 1 ? 1 : 0;
    while (spans[2 * group] == PCRE2_UNSET) /* in another alternative; the last group is set */
        group++;
    int prefill = group_named(metric, "prefill"), decode = group_named(metric, "decode");
    ifp_metric_match found = {number_in(metric, (int)group), number_in(metric, prefill),
                              number_in(metric, decode), prefill >= 0 || decode >= 0};
    if (!isnan(found.first) || !isnan(found.prefill) || !isnan(found.decode))
        metric->sink(metric->context, &found);
}

void ifp_metric_finish(ifp_metric *metric)
{
    size_t length = ifp_plain_line_take(&metric->line);
    if (length > 0)
        match_line(metric, length);
}

void ifp_metric_feed(ifp_metric *metric, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (ifp_plain_line_add(&metric->line, bytes[i]))
            ifp_metric_finish(metric);
}

void ifp_metric_close(ifp_metric *metric)
{
    if (!metric)
        return;
    if (metric->plain)
        freelocale(metric->plain);
    pcre2_match_context_free(metric->limits);
    pcre2_match_data_free(metric->match);
    pcre2_code_free(metric->pattern);
    free(metric);
}
