/* One turn of a conversation, laid out by a model's chat template as Transformers would. */
#ifndef INFERPROF_CHAT_H
#define INFERPROF_CHAT_H

#include <inferprof/text.h>
#include <inferprof/vocab.h>
#include <time.h>

typedef struct {
    ifp_string system; /* empty for none, which leaves the template's own */
    ifp_string user;
    ifp_string bos, eos; /* as the vocabulary spells them; empty for none */
    ifp_flag thinking;   /* the variable enable_thinking */
    time_t now;
} ifp_chat;

/**
 * Runs the template's Jinja source, which is not trusted. On success the caller releases *out,
 * which ends where the assistant's answer begins. IFP_ERR_USAGE means that the template refused the
 * messages. An error's message may quote them.
 */
ifp_status ifp_chat_render(ifp_string source, const ifp_chat *chat, ifp_text *out, ifp_error *err);

#endif
