/* The rules that live beside the tables which hold their evidence. */
#ifndef ANALYZERS_FINDINGS_H
#define ANALYZERS_FINDINGS_H

#include "study.h"

typedef struct {
    const char *message; /* the evidence, in numbers; NULL if the rule does not apply */
    const char *fix;
} ifp_finding;

ifp_finding ifp_find_narrow_vectors(const ifp_study *study);

#endif
