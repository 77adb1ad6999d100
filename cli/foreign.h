/* Options of llama.cpp's tools that we lack, so that a script written for those gets an answer. */
#ifndef CLI_FOREIGN_H
#define CLI_FOREIGN_H

#include "options.h"

extern const cli_option cli_foreign_options[];       /* all of its tools take these */
extern const cli_option cli_foreign_bench_options[]; /* only llama-bench */
extern const cli_option cli_foreign_tool_options[];  /* all but llama-bench */
extern const cli_option cli_foreign_text_options[];  /* for commands that generate no text */
extern const cli_option cli_foreign_gpu_options[];   /* for commands that vary the threads */

#endif
