/* From the facts of a run to its tables and charts. */
#ifndef ANALYZERS_VIEWS_VIEWS_H
#define ANALYZERS_VIEWS_VIEWS_H

#include "table/layout.h"
#include "views/columns.h"

/** Adds its tables and charts to the open section. */
typedef void ifp_view_function(const ifp_facts *facts, ifp_layout *layout);

#define IFP_SECTION(key, title, help, ...) ifp_view_function __VA_ARGS__;
#include "views/run_sections.h"
ifp_view_function ifp_add_ceiling_tables, ifp_add_state_timeline;

/** The threads, grouped by their four states. */
ifp_groups ifp_group_threads(const ifp_facts *facts);
/** Such as "T1", or "T1 +190" for a group. */
const char *ifp_group_label(const ifp_facts *facts, ifp_selection threads);

/** For the plot of one team's phase; NULL if none of its passes was slow. */
const ifp_table *ifp_mark_slow_passes(const ifp_facts *facts, const ifp_phase_facts *part);

const ifp_table *ifp_make_trace(const ifp_facts *facts);
const ifp_table *ifp_make_stacks(const ifp_facts *facts);

/** Instead of all those, for a profile of a machine and no run. */
void ifp_lay_out_machine(const ifp_facts *facts, ifp_layout *layout);

/* These read the tables that are already there. */
void ifp_add_verdicts(const ifp_facts *facts, ifp_layout *layout);
/** Says that counters which were asked for are missing, and why; else NULL. */
const char *ifp_counters_notice(const ifp_facts *facts);
/** Title, notices and figures. */
void ifp_add_summary(const ifp_facts *facts, ifp_layout *layout);

#endif
