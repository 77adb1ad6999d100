/* Finds the files of one job, and where each lies on the job's clock. */
#include "merger.h"

#include "../table_reader.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define SUFFIX ".ifp"
#define MAX_SHIFT_S 1e8
#define LEAST_NOTED_GAP_S 1.0 /* the last commit of a killed recorder is up to this old */

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static const char *keep(merger *state, const char *text)
{
    const char *kept = text ? ifp_arena_strdup(&state->scratch, text) : NULL;
    state->out_of_memory |= text && !kept;
    return kept;
}

static ifp_status add_input(merger *state, const char *path, const ifp_profile *head)
{
    if (state->input_count == IFP_MAX_MERGED_FILES)
        return ifp_fail(state->err, IFP_ERR_LIMIT, "%s: at most %d files can be merged", path,
                        IFP_MAX_MERGED_FILES);
    if (head->ranks.count > 1)
        return ifp_fail(state->err, IFP_ERR_USAGE, "%s: is a whole job already, not one rank",
                        path);
    if (head->run.origin_ns <= 0 || head->processes.count == 0)
        return ifp_fail(state->err, IFP_ERR_USAGE,
                        "%s: is not the recording of a program, so it cannot be part of a job",
                        path);
    if (ifp_run_is_window(&head->run))
        return ifp_fail(state->err, IFP_ERR_USAGE,
                        "%s: is a window of a run, so it cannot be part of a job", path);
    if (!ifp_array_reserve(&state->inputs, &state->input_capacity, state->input_count + 1,
                           sizeof *state->inputs))
        return ifp_fail_memory(state->err);
    const ifp_rank_row *rank = head->ranks.count ? head->ranks.rows : NULL;
    struct stat file;
    state->inputs[state->input_count] = (merge_input){
        .path = keep(state, path),
        .command = keep(state, head->run.command),
        .job = rank ? keep(state, rank->job) : NULL,
        .has_rank = rank != NULL,
        .rank = rank ? rank->rank : (int64_t)state->input_count,
        .rank_count = rank ? rank->rank_count : IFP_UNKNOWN,
        .origin_ns = head->run.origin_ns,
        .file_bytes = stat(path, &file) == 0 ? file.st_size : 0,
        .wall_s = head->run.wall_s,
    };
    state->input_count++;
    return state->out_of_memory ? ifp_fail_memory(state->err) : IFP_OK;
}

static ifp_status read_file(merger *state, const char *path, bool in_folder)
{
    ifp_profile *head;
    if (ifp_profile_load_until(path, IFP_ROW_RANK, &head, &state->unread) != IFP_OK)
        return ifp_merge_skip_unread(state);
    ifp_status status = IFP_OK;
    if (in_folder && head->ranks.count != 1)
        ifp_merge_notice(state, "%s is left out: it is not one rank's profile.", path);
    else
        status = add_input(state, path, head);
    ifp_profile_free(head);
    return status;
}

static int by_rank_then_latest(const void *left, const void *right)
{
    const merge_input *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    if (a->origin_ns != b->origin_ns)
        return a->origin_ns > b->origin_ns ? -1 : 1;
    return strcmp(a->path, b->path);
}

static bool same_job(const merge_input *a, const merge_input *b)
{
    return a->has_rank == b->has_rank && same_text(a->job, b->job) &&
           a->rank_count == b->rank_count;
}

/* Of the inputs from `first` on, which are one folder's. */
static void keep_latest_job(merger *state, size_t first)
{
    merge_input *inputs = state->inputs + first;
    size_t count = state->input_count - first;
    qsort(inputs, count, sizeof *inputs, by_rank_then_latest);
    merge_input latest = inputs[0];
    for (size_t i = 1; i < count; i++)
        if (inputs[i].origin_ns > latest.origin_ns)
            latest = inputs[i];
    size_t kept = 0;
    const char *example = NULL;
    for (size_t i = 0; i < count; i++) {
        if (same_job(&inputs[i], &latest) && (!kept || inputs[kept - 1].rank != inputs[i].rank))
            inputs[kept++] = inputs[i];
        else if (!example)
            example = inputs[i].path;
    }
    if (example)
        ifp_merge_notice(state,
                         "The folder's latest job is shown. Files of earlier runs are left out: "
                         "%zu, such as %s. Name them to see those runs.",
                         count - kept, example);
    state->input_count = first + kept;
}

static int names_a_profile(const struct dirent *entry)
{
    const char *dot = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && dot && strcmp(dot, SUFFIX) == 0;
}

static ifp_status read_folder(merger *state, const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, names_a_profile, alphasort);
    if (count < 0)
        return ifp_fail_errno(state->err, IFP_ERR_NOT_FOUND, "%s: cannot open", folder);
    const char *separator = folder[strlen(folder) - 1] == '/' ? "" : "/";
    size_t first = state->input_count;
    ifp_status status = IFP_OK;
    for (int i = 0; i < count; i++) {
        const char *path =
            ifp_arena_printf(&state->scratch, "%s%s%s", folder, separator, entries[i]->d_name);
        if (status == IFP_OK)
            status = path ? read_file(state, path, true) : ifp_fail_memory(state->err);
        free(entries[i]);
    }
    free(entries);
    IFP_TRY(status);
    if (state->input_count > first)
        keep_latest_job(state, first);
    else if (state->unread.status == IFP_OK)
        return ifp_fail(state->err, IFP_ERR_FORMAT, "%s: is a folder, and holds no rank's profile",
                        folder);
    return IFP_OK;
}

static ifp_status check_one_job(merger *state)
{
    const merge_input *first = state->inputs, *other_command = NULL;
    for (const merge_input *input = first + 1; input < first + state->input_count; input++) {
        if (!same_job(first, input))
            return ifp_fail(state->err, IFP_ERR_USAGE,
                            "%s and %s are of different jobs; 'compare' sets runs side by side",
                            first->path, input->path);
        if (input->rank == input[-1].rank)
            return ifp_fail(state->err, IFP_ERR_USAGE, "%s and %s are both rank %" PRId64,
                            input[-1].path, input->path, input->rank);
        if (!other_command && !same_text(first->command, input->command))
            other_command = input;
    }
    if (other_command)
        ifp_merge_notice(state,
                         "Ranks %" PRId64 " and %" PRId64
                         " ran different commands; the first is given as the job's.",
                         first->rank, other_command->rank);
    return IFP_OK;
}

static int by_origin(const void *left, const void *right)
{
    const merge_input *a = left, *b = right;
    return (a->origin_ns > b->origin_ns) - (a->origin_ns < b->origin_ns);
}

/* A plain run has no rank by which a file that was named twice, or a copy, would show. */
static ifp_status check_distinct_runs(merger *state)
{
    qsort(state->inputs, state->input_count, sizeof *state->inputs, by_origin);
    const merge_input *inputs = state->inputs;
    for (size_t i = 1; i < state->input_count; i++)
        if (!inputs[i].has_rank && !inputs[i - 1].has_rank &&
            inputs[i].origin_ns == inputs[i - 1].origin_ns)
            return ifp_fail(state->err, IFP_ERR_USAGE, "%s and %s are the same recording",
                            inputs[i - 1].path, inputs[i].path);
    return IFP_OK;
}

static int rank_against_input(const void *rank, const void *input)
{
    int64_t a = *(const int64_t *)rank, b = ((const merge_input *)input)->rank;
    return (a > b) - (a < b);
}

static void align(merger *state)
{
    const ifp_merge_options *options = state->options;
    for (size_t i = 0; i < options->offset_count; i++) {
        const ifp_clock_offset *offset = &options->offsets[i];
        merge_input *input = bsearch(&offset->rank, state->inputs, state->input_count,
                                     sizeof *input, rank_against_input);
        if (input && fabs(offset->offset_s) <= IFP_PROFILE_MAX_SECONDS)
            input->offset = offset;
    }
    double earliest_s = INFINITY;
    for (size_t i = 0; i < state->input_count; i++) {
        merge_input *input = &state->inputs[i];
        input->shift_s = (double)(input->origin_ns - state->inputs[0].origin_ns) / 1e9 -
                         (input->offset ? input->offset->offset_s : 0);
        if (input->shift_s < earliest_s) {
            earliest_s = input->shift_s;
            state->first_to_start = input;
        }
    }
    for (size_t i = 0; i < state->input_count; i++)
        state->inputs[i].shift_s -= earliest_s;
}

/* Only a launcher's word makes one job of runs that did not overlap. */
static ifp_status check_times(merger *state)
{
    const merge_input *last = state->inputs, *first = state->inputs;
    for (const merge_input *input = first; input < state->inputs + state->input_count; input++) {
        if (input->shift_s > last->shift_s)
            last = input;
        if (input->shift_s + input->wall_s < first->shift_s + first->wall_s)
            first = input;
    }
    double gap_s = last->shift_s - first->shift_s - first->wall_s;
    if (last->shift_s > MAX_SHIFT_S || (gap_s > 0 && !first->has_rank))
        return ifp_fail(state->err, IFP_ERR_USAGE,
                        "%s and %s did not run at the same time, so they are not one job; "
                        "'compare' sets runs side by side",
                        first->path, last->path);
    if (gap_s > LEAST_NOTED_GAP_S)
        ifp_merge_notice(state,
                         "Rank %" PRId64 " began %.1f s after the recording of rank %" PRId64
                         " ended: they did not run together, or their hosts' clocks disagree.",
                         last->rank, gap_s, first->rank);
    return IFP_OK;
}

ifp_status ifp_merge_find_inputs(merger *state)
{
    for (size_t i = 0; i < state->options->path_count; i++) {
        const char *path = state->options->paths[i];
        struct stat info;
        if (stat(path, &info) != 0)
            return ifp_fail_errno(state->err, IFP_ERR_NOT_FOUND, "%s: cannot open", path);
        IFP_TRY(S_ISDIR(info.st_mode) ? read_folder(state, path) : read_file(state, path, false));
    }
    if (state->input_count == 0)
        return IFP_OK;
    IFP_TRY(check_distinct_runs(state));
    qsort(state->inputs, state->input_count, sizeof *state->inputs, by_rank_then_latest);
    IFP_TRY(check_one_job(state));
    align(state);
    return check_times(state);
}
