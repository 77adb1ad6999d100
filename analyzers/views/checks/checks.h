/* The checks of a machine's settings, and of whether a run can be trusted. See docs/checks.md. */
#ifndef ANALYZERS_VIEWS_CHECKS_CHECKS_H
#define ANALYZERS_VIEWS_CHECKS_CHECKS_H

#include "facts/facts.h"
#include "table/wording.h"

#define IFP_NOT_IN_PROFILE "The profile does not hold this node's settings."

/** From the best to the worst. */
typedef enum {
    IFP_CHECK_PASS,
    IFP_CHECK_UNKNOWN,
    IFP_CHECK_WARN,
} ifp_check_status;

typedef struct {
    ifp_check_status status;
    const char *value;   /* in a few words; may be NULL */
    const char *message; /* what was seen, or why nothing was */
    const char *fix;     /* for a warning; for an unknown, the remedy if there is one */
} ifp_judgement;

/** One node, and its rows. */
typedef struct {
    const ifp_node_facts *node;
    const ifp_system_row *system;     /* NULL if it was not recorded */
    const ifp_huge_pages_row *memory; /* of its largest process; NULL if none was read */
    int64_t swap_bytes;               /* the most that any process had there, or IFP_UNKNOWN */
    ifp_selection slots, clocks, loads;
} ifp_checked_node;

typedef ifp_judgement ifp_check_of_node(const ifp_facts *facts, const ifp_checked_node *node);
typedef ifp_judgement ifp_check_of_run(const ifp_facts *facts);

/* settings.c */
ifp_check_of_node ifp_check_huge_pages, ifp_check_numa_balancing, ifp_check_governor,
    ifp_check_swap;
/* memory_modules.c */
ifp_check_of_node ifp_check_memory_channels, ifp_check_memory_speed;
/* trust.c */
ifp_check_of_node ifp_check_steal, ifp_check_cpu_wait;
ifp_check_of_run ifp_check_length, ifp_check_complete, ifp_check_lost_events, ifp_check_named_code;

static inline bool ifp_is_survey(const ifp_facts *facts)
{
    return facts->profile->run.kind == IFP_RUN_MACHINE;
}

static inline ifp_judgement ifp_check_passes(const char *value, const char *message)
{
    return (ifp_judgement){IFP_CHECK_PASS, value, message, NULL};
}

static inline ifp_judgement ifp_check_unknown(const char *why, const char *remedy)
{
    return (ifp_judgement){IFP_CHECK_UNKNOWN, NULL, why, remedy};
}

#endif
