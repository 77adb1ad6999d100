/* A recording of any length, whose totals in any window are known by construction. */
#ifndef TESTS_PROFILE_LONG_RUN_H
#define TESTS_PROFILE_LONG_RUN_H

/*
 * It is saved at every whole second. Until LONG_RUN_CHANGE_S, which is a held border, it decodes 10
 * tokens a second on half of CPU 0, with a second thread that then ends; from there on, 20 on all
 * of CPU 1. Half a second before each save, a request ends that took two seconds or since the
 * start.
 */
#define LONG_RUN_CHANGE_S 7

/** Returns the path of a scratch file. */
const char *make_long_run(const char *name, int seconds);

#endif
