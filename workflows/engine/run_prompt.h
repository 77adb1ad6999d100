/* The tokens that `run` starts from: the user's text, in the model's chat template if it has one.
 */
#ifndef WORKFLOWS_RUN_PROMPT_H
#define WORKFLOWS_RUN_PROMPT_H

#include <inferprof/jobs.h>
#include <inferprof/tokenizer.h>

typedef struct {
    ifp_token *tokens;
    size_t count; /* not 0 */
    bool is_chat;
} ifp_run_prompt;

/** Start from {0}, and free prompt->tokens whatever the outcome. Notes go to `log`. */
ifp_status ifp_run_prompt_make(const ifp_generate_options *options, const ifp_tokenizer *tokenizer,
                               ifp_string chat_template, FILE *log, ifp_run_prompt *prompt,
                               ifp_error *err);

#endif
