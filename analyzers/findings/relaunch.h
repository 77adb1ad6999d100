/* A fix that changes how the program is launched: the user's line rewritten, or else in words. */
#ifndef ANALYZERS_FINDINGS_RELAUNCH_H
#define ANALYZERS_FINDINGS_RELAUNCH_H

#include "findings/finding.h"
#include "findings/program.h"

typedef struct {
    size_t old_threads, threads; /* `threads` is 0 to keep the count */
    const char *cpus;            /* a list that replaces all pinning; may be NULL */
    bool bind;                   /* each OpenMP thread to a core */
    bool unbind;                 /* OpenMP pins nothing */
    bool distribute;             /* llama.cpp's --numa distribute */
    bool evict;                  /* the model from the page cache, before the launch */
    const char *prefix;          /* shell words to put in front; may be NULL */
    struct {
        ifp_word_role role; /* of a server's option: its batch size, micro-batch or slots */
        size_t value;       /* 0 to set none */
    } option;
} ifp_launch_change;

/**
 * A finding of which only the fix is set: `goal`, and how to make the change for the one process
 * that did the work. That is a command, or words where no line is sure to run: under a launcher or
 * script, with a word that was not saved, or where only the program itself sets its threads. With
 * no process, it is the goal alone.
 */
ifp_finding ifp_advise(const ifp_facts *facts, const ifp_process_row *process, const char *goal,
                       ifp_launch_change change);

/** Likewise `remark`, and how to try other counts of threads: with the tuner, where it can. */
ifp_finding ifp_advise_tuning(const ifp_facts *facts, const ifp_process_row *process,
                              const char *remark, size_t threads);

/* What relaunch.c and relaunch_words.c share. */
typedef struct {
    const ifp_facts *facts;
    ifp_launched_program program;
    ifp_thread_count count;
    ifp_launch_change change;
    const char *threads; /* the count to set; NULL to keep it */
    struct {
        ifp_word_role role;
        const char *name, *value; /* to add if the line has none of that role; NULL for nothing */
    } option;
    bool for_tuner; /* which sets the pinning and OMP_NUM_THREADS itself */
} ifp_relaunch;

typedef enum {
    IFP_KEEP,
    IFP_DROP,
    IFP_SET_COUNT,
} ifp_edit;

/** What becomes of one of the program's options, and of a variable. */
ifp_edit ifp_edit_option(const ifp_relaunch *plan, const ifp_word_row *option);
ifp_edit ifp_edit_variable(const ifp_relaunch *plan, const char *name, const char *value);
/** For an option that is to be set. */
const char *ifp_new_value(const ifp_relaunch *plan, const ifp_word_row *option);
/** Such as "use -t 2 in place of -t 8"; "" if there is nothing to do. */
const char *ifp_say_relaunch(const ifp_relaunch *plan);

#define IFP_BIND_TO_CORES "OMP_PLACES=cores OMP_PROC_BIND=close"

#endif
