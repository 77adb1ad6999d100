#include "run_prompt.h"

#include <inferprof/chat.h>
#include <inferprof/encoding.h>
#include <inferprof/printable.h>
#include <inferprof/prompt.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const ifp_generate_options *options;
    const ifp_tokenizer *tokenizer;
    ifp_string template;
    FILE *log;
    ifp_text system, user, rendered;
    ifp_chat chat;
} prompting;

static ifp_string string_of(const ifp_text *text)
{
    return (ifp_string){ifp_text_string(text), text->length};
}

static ifp_status read_reasoning(const char *word, ifp_flag *thinking, ifp_error *err)
{
    static const char *const words[] = {
        [IFP_FLAG_UNSET] = "auto", [IFP_FLAG_FALSE] = "off", [IFP_FLAG_TRUE] = "on"};
    for (size_t i = 0; i < IFP_COUNT(words); i++) {
        if (strcasecmp(word ? word : "auto", words[i]) == 0) {
            *thinking = (ifp_flag)i;
            return IFP_OK;
        }
    }
    return ifp_fail(err, IFP_ERR_USAGE, "--reasoning takes on, off or auto");
}

/* `typed` is the value of `option`; it and `file` may be NULL. */
static ifp_status read_message(const prompting *p, const char *option, const char *typed,
                               const char *file, ifp_text *text, ifp_error *err)
{
    if (file) {
        IFP_TRY(ifp_prompt_read(file, text, err));
        if (text->length == 0)
            return ifp_fail(err, IFP_ERR_FORMAT, "%s: is empty", file);
        ifp_prompt_tidy_lines(text);
    } else if (typed) {
        ifp_text_puts(text, typed);
        IFP_TRY(ifp_text_check(text, option, err));
    }
    if (!p->options->no_escape)
        ifp_prompt_unescape(text);
    return text->failed ? ifp_fail_memory(err) : IFP_OK;
}

/* Whether the template gives other text for these messages than it has given, or refuses them. */
static bool renders_otherwise(const prompting *p, ifp_chat chat)
{
    ifp_text other = {0};
    bool differs =
        ifp_chat_render(p->template, &chat, &other, NULL) != IFP_OK ||
        other.length != p->rendered.length ||
        memcmp(ifp_text_string(&other), ifp_text_string(&p->rendered), other.length) != 0;
    ifp_text_release(&other);
    return differs;
}

/* Whether one of p->chat's messages has a part in the rendering. */
static bool is_used(prompting *p, ifp_string *message)
{
    ifp_string real = *message;
    *message = (ifp_string){real.length == 1 ? "XX" : "X", real.length == 1 ? 2 : 1};
    bool used = renders_otherwise(p, p->chat);
    *message = real;
    return used;
}

/* As in llama.cpp. */
static ifp_status render_as_one_message(prompting *p, ifp_error *err)
{
    ifp_text_putc(&p->system, '\n');
    ifp_text_append(&p->system, p->user.data, p->user.length);
    if (p->system.failed)
        return ifp_fail_memory(err);
    p->chat.system.length = 0;
    p->chat.user = string_of(&p->system);
    ifp_text_release(&p->rendered);
    return ifp_chat_render(p->template, &p->chat, &p->rendered, err);
}

static ifp_status render(prompting *p, ifp_error *err)
{
    ifp_status status = ifp_chat_render(p->template, &p->chat, &p->rendered, err);
    bool lacks_system = p->system.length > 0 &&
                        (status == IFP_OK ? !is_used(p, &p->chat.system) : status == IFP_ERR_USAGE);
    IFP_TRY(lacks_system ? render_as_one_message(p, err) : status);
    if (!is_used(p, &p->chat.user))
        return ifp_fail(err, IFP_ERR_UNSUPPORTED, "it leaves the prompt out");
    if (lacks_system)
        fputs("note: the model's chat template takes no system message, so it goes before the "
              "prompt\n",
              p->log);
    ifp_chat opposite = p->chat;
    opposite.thinking = p->chat.thinking == IFP_FLAG_TRUE ? IFP_FLAG_FALSE : IFP_FLAG_TRUE;
    if (p->chat.thinking != IFP_FLAG_UNSET && !renders_otherwise(p, opposite))
        fputs("note: --reasoning changes nothing in the model's chat template\n", p->log);
    return IFP_OK;
}

static ifp_status apply_template(prompting *p, bool *applied, ifp_error *err)
{
    p->chat.system = string_of(&p->system);
    p->chat.user = string_of(&p->user);
    p->chat.bos = ifp_tokenizer_piece(p->tokenizer, ifp_tokenizer_bos(p->tokenizer), true);
    p->chat.eos = ifp_tokenizer_piece(p->tokenizer, ifp_tokenizer_eos(p->tokenizer), true);
    p->chat.now = time(NULL);
    ifp_error reason;
    ifp_status status = render(p, &reason);
    if (status == IFP_ERR_MEMORY)
        return ifp_fail_memory(err);
    if (status != IFP_OK)
        ifp_print_line(p->log,
                       "note: the model's chat template cannot be applied (%s), so the prompt is "
                       "completed as plain text",
                       reason.message);
    *applied = status == IFP_OK;
    return IFP_OK;
}

/* A prompt that has been laid out by hand is now in the template twice. */
static ifp_status note_control_tokens(const prompting *p, ifp_error *err)
{
    ifp_string text = string_of(&p->user);
    ifp_token *tokens;
    size_t count;
    IFP_TRY(ifp_tokenizer_encode(p->tokenizer, text.bytes, text.length, IFP_ENCODE_PARSE_SPECIAL,
                                 &tokens, &count, err));
    for (size_t i = 0; i < count; i++) {
        ifp_string piece = ifp_tokenizer_piece(p->tokenizer, tokens[i], true);
        if (ifp_tokenizer_piece(p->tokenizer, tokens[i], false).length < piece.length &&
            memmem(text.bytes, text.length, piece.bytes, piece.length)) {
            ifp_print_line(p->log,
                           "note: the prompt spells the control token %.*s; if it is laid out as a "
                           "chat already, add -no-cnv",
                           (int)piece.length, piece.bytes);
            break;
        }
    }
    free(tokens);
    return IFP_OK;
}

static void note_unused_options(const prompting *p)
{
    const char *cause = p->options->plain         ? "-no-cnv is given"
                        : p->template.length == 0 ? "the model has no chat template"
                                                  : "no chat template is applied";
    if (p->system.length > 0)
        fprintf(p->log, "note: the system message is left out, since %s\n", cause);
    if (p->chat.thinking != IFP_FLAG_UNSET)
        fprintf(p->log, "note: --reasoning changes nothing, since %s\n", cause);
}

static ifp_status make(prompting *p, ifp_run_prompt *prompt, ifp_error *err)
{
    const ifp_generate_options *options = p->options;
    if (options->prompt && options->prompt_file)
        return ifp_fail(err, IFP_ERR_USAGE, "give the prompt with -p or with -f, not both");
    IFP_TRY(read_reasoning(options->reasoning, &p->chat.thinking, err));
    IFP_TRY(read_message(p, "-p", options->prompt, options->prompt_file, &p->user, err));
    IFP_TRY(read_message(p, "-sys", options->system_prompt, NULL, &p->system, err));
    bool wants_chat = !options->plain && p->template.length > 0;
    if (wants_chat && p->user.length > 0)
        IFP_TRY(apply_template(p, &prompt->is_chat, err));

    ifp_string text = string_of(prompt->is_chat ? &p->rendered : &p->user);
    unsigned added = prompt->is_chat ? IFP_ENCODE_ENSURE_BOS : IFP_ENCODE_ADD_SPECIAL;
    IFP_TRY(ifp_tokenizer_encode(p->tokenizer, text.bytes, text.length,
                                 added | IFP_ENCODE_PARSE_SPECIAL, &prompt->tokens, &prompt->count,
                                 err));
    if (prompt->count == 0 || (wants_chat && p->system.length > 0 && p->user.length == 0))
        return ifp_fail(err, IFP_ERR_USAGE,
                        "the prompt is empty; give one with -p TEXT or -f FILE");
    if (prompt->is_chat)
        return note_control_tokens(p, err);
    note_unused_options(p);
    return IFP_OK;
}

ifp_status ifp_run_prompt_make(const ifp_generate_options *options, const ifp_tokenizer *tokenizer,
                               ifp_string chat_template, FILE *log, ifp_run_prompt *prompt,
                               ifp_error *err)
{
    prompting p = {options, tokenizer, chat_template, .log = log};
    ifp_status status = make(&p, prompt, err);
    ifp_text_release(&p.system);
    ifp_text_release(&p.user);
    ifp_text_release(&p.rendered);
    return status;
}
