/* Keeps secrets out of the commands and variables that a profile saves. */
#ifndef COLLECTOR_REDACT_H
#define COLLECTOR_REDACT_H

#include <inferprof/inspect.h>

/** Whether an option or variable of this name, such as --api-key or HF_TOKEN, holds a secret. */
bool ifp_names_secret(const char *name, size_t length);

#endif
