/* Running gnuplot: no shell, no start-up file, none of the caller's environment. */
#ifndef REPORTS_GNUPLOT_H
#define REPORTS_GNUPLOT_H

#include <inferprof/text.h>

/**
 * Appends what gnuplot, found on PATH, prints for `script` to *output, which the caller releases.
 * IFP_ERR_NOT_FOUND if there is no gnuplot, and IFP_ERR_LIMIT if it runs too long or prints too
 * much.
 */
ifp_status ifp_gnuplot_run(const char *script, unsigned timeout_ms, ifp_text *output,
                           ifp_error *err);

#endif
