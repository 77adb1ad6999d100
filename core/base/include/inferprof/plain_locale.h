/* A program that embeds us may have called setlocale(). Our numbers have a point all the same. */
#ifndef INFERPROF_PLAIN_LOCALE_H
#define INFERPROF_PLAIN_LOCALE_H

#include <inferprof/status.h>
#include <locale.h>

/** Gives this thread C's numbers and UTF-8's widths. After success, leave with *callers. */
ifp_status ifp_plain_locale_enter(locale_t *callers, ifp_error *err);
void ifp_plain_locale_leave(locale_t callers);

#endif
