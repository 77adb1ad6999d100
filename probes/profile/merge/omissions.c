#include "merger.h"

#include <string.h>

ifp_omission_row **ifp_merge_omissions(ifp_profile *part, const char *subject, const char *rule)
{
    size_t count = part->omissions.count, processes = part->processes.count;
    ifp_omission_row *rows = ifp_arena_alloc(&part->memory, count + processes, sizeof *rows);
    ifp_omission_row **own = ifp_arena_alloc(&part->memory, processes, sizeof *own);
    if (!rows || !own)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        rows[i] = part->omissions.rows[i];
        if (strcmp(rows[i].subject, subject) == 0)
            own[rows[i].process] = &rows[i];
    }
    for (size_t i = 0; i < part->phases.count; i++) {
        int64_t process = part->phases.rows[i].process;
        if (!own[process]) {
            rows[count] = (ifp_omission_row){.process = process, .subject = subject};
            own[process] = &rows[count++];
        }
        own[process]->kept = 0;
        own[process]->rule = rule;
    }
    part->omissions.rows = rows;
    part->omissions.count = count;
    return own;
}
