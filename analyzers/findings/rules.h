/* The rules, each of which may raise one finding. findings.c lists them; see docs/findings.md. */
#ifndef ANALYZERS_FINDINGS_RULES_H
#define ANALYZERS_FINDINGS_RULES_H

#include "study.h"

typedef enum {
    IFP_SEVERITY_USUAL, /* the one that findings.c lists for the rule */
    IFP_SEVERITY_INFO,
    IFP_SEVERITY_WARNING,
    IFP_SEVERITY_CRITICAL,
} ifp_severity;

typedef struct {
    const char *message; /* the evidence, in numbers; NULL if the rule does not apply */
    const char *fix;
    const char *command; /* a shell line to paste, which is shown after the fix; may be NULL */
    double cost_s;       /* the wall time lost, as estimated; unknown unless above 0 */
    ifp_severity severity;
} ifp_finding;

/* duration.c */
ifp_finding ifp_find_short_run(const ifp_study *study);

/* limits.c */
ifp_finding ifp_find_bandwidth_bound(const ifp_study *study);

/* vectors.c */
ifp_finding ifp_find_narrow_vectors(const ifp_study *study);

#endif
