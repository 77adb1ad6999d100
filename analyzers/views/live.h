/* What `top` shows of a run's latest seconds. */
#ifndef ANALYZERS_VIEWS_LIVE_H
#define ANALYZERS_VIEWS_LIVE_H

#include "views/views.h"

/** After the findings: title, figures, and the brief tables of threads and of code. */
ifp_view_function ifp_add_live;

/** The model, or else the program. */
const char *ifp_run_title(const ifp_facts *facts);

#endif
