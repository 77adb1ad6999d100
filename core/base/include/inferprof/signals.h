/* Handling signals without overruling a caller, such as nohup, that has us ignore them. */
#ifndef INFERPROF_SIGNALS_H
#define INFERPROF_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

bool ifp_signal_is_ignored(int number);

/** Does nothing to an ignored signal. System calls restart. Returns the action from before. */
struct sigaction ifp_signal_catch(int number, void (*handler)(int));

#endif
