/* The first tables of the section on memory. */
#ifndef ANALYZERS_VIEWS_PLACEMENT_H
#define ANALYZERS_VIEWS_PLACEMENT_H

#include "views/views.h"

ifp_view_function ifp_add_weight_reads;

#endif
