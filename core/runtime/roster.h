/*
 * Which members of a team share a NUMA node, and which share of each step falls to each. A node's
 * members have consecutive shares. So whatever is divided by shares, a node gets one stretch of
 * it, and about the same stretch at both sizes of the team.
 */
#ifndef RUNTIME_ROSTER_H
#define RUNTIME_ROSTER_H

#include <inferprof/team.h>
#include <stdint.h>

#define IFP_MAX_GROUPS 64

/** For one size of a team. A group is the members on one node, and is never empty. */
typedef struct {
    unsigned members, groups;
    uint16_t starts[IFP_MAX_GROUPS + 1]; /* each group's first share, and then `members` */
    uint16_t owners[IFP_MAX_THREADS];    /* each share's member */
    uint16_t shares[IFP_MAX_THREADS];    /* each member's share */
    uint8_t group_of[IFP_MAX_THREADS];   /* by member */
} ifp_roster;

/**
 * `nodes` has each member's node; NULL makes one group. The groups are the nodes of the first
 * `steady` members, who take part at every size. A later member on another node joins one of those.
 */
void ifp_roster_make(ifp_roster *roster, unsigned members, unsigned steady, const int *nodes);

static inline unsigned ifp_group_size(const ifp_roster *roster, unsigned group)
{
    return roster->starts[group + 1] - roster->starts[group];
}

#endif
