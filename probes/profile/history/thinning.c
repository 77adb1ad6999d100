/* Takes rows out of a long recording's file again, so that the latest always have room. */
#include "../writer_state.h"

#include <inttypes.h>

#define PASSES_BEFORE_SLOW 8 /* against which it can be judged */

void ifp_profile_writer_drop_oldest(ifp_profile_writer *writer, ifp_row_kind kind, size_t count)
{
    const char *table = ifp_schema[kind].name, *id = ifp_schema[kind].columns[0].name;
    /* By way of negative ids, as the rows may be renumbered in any order. */
    ifp_writer_change(writer,
                      "DELETE FROM %s WHERE %s < %zu; UPDATE %s SET %s = %zu - 1 - %s;"
                      "UPDATE %s SET %s = -1 - %s",
                      table, id, count, table, id, count, id, table, id, id);
}

size_t ifp_profile_writer_drop_before(ifp_profile_writer *writer, ifp_row_kind kind, uint64_t ns)
{
    const schema_table *table = &ifp_schema[kind];
    return ifp_writer_change(writer, "DELETE FROM %s WHERE %s * 1e9 < %" PRIu64, table->name,
                             ifp_schema_times(table).start->name, ns);
}

/* A pass is slow by how much it exceeds those before it, as the context makes all slower. */
size_t ifp_profile_writer_thin_passes(ifp_profile_writer *writer, ifp_pass_thinning which)
{
    long long phase = which.phase;
    return ifp_writer_change(
        writer,
        "WITH slow AS (SELECT number, time_s - avg(time_s) OVER (ORDER BY number ROWS BETWEEN %d "
        "PRECEDING AND 1 PRECEDING) AS excess_s FROM passes WHERE phase = %lld "
        "ORDER BY excess_s DESC LIMIT %" PRId64 ") "
        "DELETE FROM passes WHERE phase = %lld AND number >= %" PRId64 " AND number < %" PRId64
        " AND number %% %" PRId64
        " <> 0 AND number NOT IN (SELECT near.number FROM slow CROSS JOIN "
        "passes AS near ON near.phase = %lld AND near.number BETWEEN slow.number - %d AND "
        "slow.number)",
        PASSES_BEFORE_SLOW, phase, which.slowest, phase, which.first, which.end, which.stride,
        phase, PASSES_BEFORE_SLOW);
}
