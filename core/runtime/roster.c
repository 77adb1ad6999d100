#include "roster.h"

void ifp_roster_make(ifp_roster *roster, unsigned members, unsigned steady, const int *nodes)
{
    *roster = (ifp_roster){.members = members};
    int group_nodes[IFP_MAX_GROUPS] = {nodes ? nodes[0] : 0};
    unsigned groups = 1;
    for (unsigned member = 1; nodes && member < members; member++) {
        unsigned group = 0;
        while (group < groups && group_nodes[group] != nodes[member])
            group++;
        if (group == groups && member < steady && group < IFP_MAX_GROUPS)
            group_nodes[groups++] = nodes[member];
        roster->group_of[member] = group < groups ? group : member % groups;
    }
    roster->groups = groups;
    uint16_t share = 0;
    for (unsigned group = 0; group < roster->groups; group++) {
        for (unsigned member = 0; member < members; member++) {
            if (roster->group_of[member] != group)
                continue;
            roster->shares[member] = share;
            roster->owners[share++] = member;
        }
        roster->starts[group + 1] = share;
    }
}
