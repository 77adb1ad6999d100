/*
 *     TABLE,Group 1 Raw,BRANCH,2,        the group, and how many lines follow the heading
 *     Event,Counter,HWThread 0,HWThread 1,
 *     ...
 *     TABLE,Group 1 Metric,BRANCH,7,
 *     Metric,HWThread 0,HWThread 1,,
 *
 * Lines are padded with commas, and nothing is quoted. Before version 5 a CPU is called a Core.
 */
#include "likwid_csv.h"

#include <ctype.h>
#include <inferprof/cpuset.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char *rest;
    likwid_results results;
    size_t cpu_count;
    int64_t *cpus; /* [IFP_MAX_CPUS] */
} parser;

static char *next_line(parser *state)
{
    char *line = strsep(&state->rest, "\n");
    if (!line)
        return NULL;
    size_t length = strlen(line);
    while (length > 0 && (line[length - 1] == ',' || line[length - 1] == '\r'))
        line[--length] = '\0';
    return line;
}

/* Takes the last field off a line; NULL if only the first is left. */
static char *cut_last(char *line)
{
    char *comma = strrchr(line, ',');
    if (!comma)
        return NULL;
    *comma = '\0';
    return comma + 1;
}

/* -1 unless all of the text is a number below `limit`. */
static int64_t whole_number(const char *text, unsigned long limit)
{
    if (!text || !isdigit((unsigned char)text[0]))
        return -1;
    char *end;
    unsigned long number = strtoul(text, &end, 10);
    return *end == '\0' && number < limit ? (int64_t)number : -1;
}

static bool read_heading(parser *state, bool raw)
{
    char *line = next_line(state);
    const char *lead = raw ? "Event,Counter," : "Metric,";
    if (!line || strncmp(line, lead, strlen(lead)) != 0)
        return false;
    line += strlen(lead);
    for (state->cpu_count = 0; line; state->cpu_count++) {
        const char *space = strchr(strsep(&line, ","), ' ');
        int64_t cpu = whole_number(space ? space + 1 : NULL, IFP_MAX_CPUS);
        if (cpu < 0 || state->cpu_count == IFP_MAX_CPUS)
            return false;
        state->cpus[state->cpu_count] = cpu;
    }
    return true;
}

/* From the right, since a metric's name may hold commas. */
static ifp_status read_values(parser *state, const char *group, bool raw, ifp_error *err)
{
    likwid_results *results = &state->results;
    size_t end = results->count + state->cpu_count;
    if (end > LIKWID_MAX_VALUES)
        return ifp_fail(err, IFP_ERR_LIMIT, "likwid gave more than %d values", LIKWID_MAX_VALUES);
    if (!ifp_array_reserve(&results->rows, &results->capacity, end, sizeof *results->rows))
        return ifp_fail_memory(err);
    char *line = next_line(state);
    bool whole = line && state->rest;
    for (size_t i = end; whole && i-- > results->count;) {
        results->rows[i] = (ifp_cpu_metric_row){.id = (int64_t)i,
                                                .group_name = group,
                                                .name = line,
                                                .cpu = state->cpus[i - results->count],
                                                .value = cut_last(line),
                                                .rank = IFP_UNKNOWN};
        whole = results->rows[i].value != NULL;
    }
    const char *counter = whole && raw ? cut_last(line) : NULL;
    if (!whole || (raw && !counter) || strcmp(line, "TABLE") == 0)
        return ifp_fail(err, IFP_ERR_FORMAT, "likwid's table of group %.64s is cut short", group);
    while (results->count < end)
        results->rows[results->count++].counter = counter;
    return IFP_OK;
}

static ifp_status read_table(parser *state, char *line, ifp_error *err)
{
    static const char lead[] = "TABLE,Group ";
    if (strncmp(line, lead, strlen(lead)) != 0)
        return IFP_OK;
    line += strlen(lead);
    line += strspn(line, "0123456789");
    const char *kind = strsep(&line, ",");
    bool raw = strcmp(kind, " Raw") == 0;
    if (!raw && strcmp(kind, " Metric") != 0)
        return IFP_OK;
    int64_t lines = whole_number(line ? cut_last(line) : NULL, LIKWID_MAX_VALUES);
    if (lines < 0 || !read_heading(state, raw))
        return ifp_fail(err, IFP_ERR_FORMAT, "one of likwid's tables has a damaged heading");
    for (int64_t i = 0; i < lines; i++)
        IFP_TRY(read_values(state, line, raw, err));
    return IFP_OK;
}

ifp_status ifp_likwid_parse(const char *text, likwid_results *out, ifp_error *err)
{
    parser state = {0};
    state.rest = ifp_arena_strdup(&state.results.memory, text);
    state.cpus = ifp_arena_alloc(&state.results.memory, IFP_MAX_CPUS, sizeof *state.cpus);
    ifp_status status = state.rest && state.cpus ? IFP_OK : ifp_fail_memory(err);
    while (status == IFP_OK && state.rest)
        status = read_table(&state, next_line(&state), err);
    if (status == IFP_OK && state.results.count == 0)
        status = ifp_fail(err, IFP_ERR_FORMAT, "likwid printed no table");
    if (status == IFP_OK)
        *out = state.results;
    else
        ifp_likwid_results_release(&state.results);
    return status;
}

void ifp_likwid_results_release(likwid_results *results)
{
    free(results->rows);
    ifp_arena_release(&results->memory);
    *results = (likwid_results){0};
}
