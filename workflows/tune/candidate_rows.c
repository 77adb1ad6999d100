/* A candidate's name and launch lines: as typed for the terminal, and harmless for the profile. */
#include "tuning.h"

#include <inferprof/launch_line.h>
#include <inferprof/marks.h>
#include <string.h>

#define NO_LLAMA_LINE "# none: the threads and their placement are your own"

/* Shell words. The name has only what differs from the baseline. */
typedef struct {
    ifp_text name, settings;
} labels;

const char *ifp_line_to_store(ifp_tuning *tuning, const char *typed, const char *harmless)
{
    ifp_text line = {0};
    if (!typed)
        return NULL;
    ifp_redact_built_line(tuning->redactor, typed, harmless, &line);
    return ifp_arena_keep(&tuning->memory, &line);
}

static void put_setting(const char *name, const char *value, ifp_text *text)
{
    ifp_text_printf(text, "%s%s=", text->length > 0 ? " " : "", name);
    ifp_text_shell_word(text, value);
}

/* What is left out is known by its place in its list, so that names stay unique. */
static labels make_labels(ifp_tuning *tuning, int index, bool harmless)
{
    const ifp_varied_lists *lists = &tuning->candidates.lists;
    const ifp_tune_candidate *candidate = &tuning->candidates.items[index];
    const uint8_t *at = tuning->candidates.grid.points[index].at;
    labels made = {0};
    if (candidate->is_placed || index == TUNE_BASELINE)
        ifp_text_puts(&made.name, candidate->placement.name);
    for (int i = 0; i < lists->count; i++) {
        const char *name = lists->items[i].name, *value = candidate->values[i];
        if (harmless && !ifp_vary_name_is_kept(name))
            name = ifp_arena_format(&tuning->memory, IFP_REDACTED "-%d", i + 1);
        if (harmless && !ifp_vary_is_kept(lists, candidate->values, i, tuning->shown))
            value = ifp_arena_format(&tuning->memory, IFP_REDACTED "-%d", at[i] + 1);
        put_setting(name, value, &made.settings);
        if (at[i] > 0)
            put_setting(name, value, &made.name);
    }
    return made;
}

static ifp_status make_lines(ifp_tuning *tuning, const ifp_tune_candidate *candidate, bool harmless,
                             ifp_launch_lines *out, ifp_error *err)
{
    ifp_arena *memory = &tuning->memory;
    const char *const *command =
        ifp_vary_command(&tuning->candidates.lists, candidate->values, tuning->shown, memory);
    /* The lines for our own engine have none of the user's words but the model. */
    if (command && harmless && !tuning->options->model)
        command = ifp_redact_words(command, memory);
    if (!command)
        return ifp_fail_memory(err);
    return ifp_make_launch_lines(&candidate->placement, command, memory, out, err);
}

static const char *store_launch(ifp_tuning *tuning, const char *typed, const char *harmless,
                                const char *comment)
{
    return ifp_line_to_store(
        tuning, typed,
        ifp_arena_format(&tuning->memory, "%s%s", harmless, harmless[0] == '#' ? "" : comment));
}

ifp_status ifp_describe_candidate(ifp_tuning *tuning, int index, ifp_error *err)
{
    ifp_tune_candidate *candidate = &tuning->candidates.items[index];
    ifp_arena *memory = &tuning->memory;
    ifp_launch_lines typed, harmless;
    IFP_TRY(make_lines(tuning, candidate, false, &typed, err));
    IFP_TRY(make_lines(tuning, candidate, true, &harmless, err));
    labels typed_labels = make_labels(tuning, index, false);
    labels harmless_labels = make_labels(tuning, index, true);
    const char *typed_settings = ifp_arena_keep(memory, &typed_labels.settings);
    const char *settings = ifp_arena_keep(memory, &harmless_labels.settings);
    candidate->name = ifp_arena_keep(memory, &typed_labels.name);

    /* The terminal finds a typed line by the stored one, so those must differ as the values do. */
    const char *comment =
        strstr(settings, IFP_REDACTED) ? ifp_arena_format(memory, " # candidate %d", index) : "";
    bool varies = tuning->candidates.lists.count > 0;
    bool has_own_threads = varies && !candidate->is_placed && !ifp_marks_threads(tuning->shown);
    ifp_candidate_row *row = &tuning->rows[index];
    *row = (ifp_candidate_row){
        .id = index,
        .shell = store_launch(tuning, typed.shell, harmless.shell, comment),
        .llama = has_own_threads ? NO_LLAMA_LINE
                                 : ifp_line_to_store(tuning, typed.llama, harmless.llama),
        .likwid_pin = store_launch(tuning, typed.likwid_pin, harmless.likwid_pin, comment),
        .srun = store_launch(tuning, typed.srun, harmless.srun, comment),
        .settings = varies ? ifp_line_to_store(tuning, typed_settings, settings) : NULL,
    };
    ifp_describe_placement(&candidate->placement, memory, row);
    row->name =
        ifp_line_to_store(tuning, candidate->name, ifp_arena_keep(memory, &harmless_labels.name));
    return memory->failed ? ifp_fail_memory(err) : IFP_OK;
}
