/* From the SVG that gnuplot prints to a picture for the page. */
#ifndef REPORTS_SVG_H
#define REPORTS_SVG_H

#include "plots/script.h"

/** The next picture in gnuplot's output, past which `output` moves; NULL if there is none. */
const char *ifp_next_svg(const ifp_script *script, const char **output);

#endif
