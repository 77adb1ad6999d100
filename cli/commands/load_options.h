/* The options of a load on a server, which serve-bench and tune share. */
#ifndef CLI_COMMANDS_LOAD_OPTIONS_H
#define CLI_COMMANDS_LOAD_OPTIONS_H

#include "options.h"

#include <inferprof/load.h>

extern const cli_option cli_load_options[];

/**
 * What they ask for. `base_url` is NULL if there is no load; any other of them is then refused.
 * `model` is left to the command, which has a --model of its own.
 */
ifp_status cli_choose_load(ifp_load_options *out, ifp_error *err);

#endif
