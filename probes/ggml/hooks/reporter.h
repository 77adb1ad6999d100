/*
 * Hands one context's time to its probes, without gaps. A probe has a fixed number of threads, and
 * a pass shows its own only when it first runs on several, so what comes before that is held back.
 */
#ifndef PROBES_GGML_HOOKS_REPORTER_H
#define PROBES_GGML_HOOKS_REPORTER_H

#include "routing.h"
#include "team.h"

#define MAX_TEAMS 8

typedef struct {
    ifp_probe_level level;
    const char *note; /* why no more is seen; may be NULL */
    ggml_describer *describer;
    const ggml_graph *graph; /* of the pass; NULL if it is not described */

    hook_team *teams[MAX_TEAMS]; /* the one in use comes first */
    bool has_team;               /* for this pass */

    const char *phase;             /* NULL if none is open */
    bool phase_is_new;             /* and so unknown to the team */
    uint64_t load_start, load_end; /* of a load that goes before it; else 0 */

    /* In ticks: the team has had all until `reported`; steps are held from `held` until `mark`. */
    uint64_t reported, held, mark;
    lone_step *steps;
    size_t step_count, step_capacity;
    pass_routing routing;
} hook_reporter;

/** A level only falls. At the same level, the note is replaced. */
void ifp_reporter_lower(hook_reporter *reporter, ifp_probe_level level, const char *note);

void ifp_reporter_begin_phase(hook_reporter *reporter, const char *name, uint64_t ticks);
/** A `name` ends the phase, and replaces the names of those begun since the last call. */
void ifp_reporter_rename(hook_reporter *reporter, const char *name);
/** For all of the context's phases so far. */
void ifp_reporter_label(hook_reporter *reporter, const shared_section *section);
void ifp_reporter_end_context(hook_reporter *reporter);

/** Accounts for the time from `mark` until `ticks`, with the step's kernel, layer and work. */
void ifp_reporter_hold(hook_reporter *reporter, lone_step step, uint64_t ticks);
/** Room for so many more steps, to be added to `step_count`. NULL without memory. */
lone_step *ifp_reporter_reserve(hook_reporter *reporter, size_t count);

/** A team of at least so many threads, which has had all that was held. NULL if there is none. */
hook_team *ifp_reporter_team(hook_reporter *reporter, unsigned threads);

/** Gives the team the rest, and a pass until `mark` if it `counts`. */
void ifp_reporter_end_pass(hook_reporter *reporter, uint64_t tokens, uint64_t decoded_tokens,
                           bool counts);

#endif
