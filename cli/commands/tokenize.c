#include "commands.h"
#include "console.h"

#include <inferprof/model.h>
#include <inferprof/prompt.h>
#include <inferprof/tokenizer.h>
#include <stdlib.h>

static struct {
    const char *model, *prompt, *file;
    bool from_stdin, ids, no_bos, no_escape, no_parse_special, show_count;
} given;

static const cli_option options[] = {
    {"-m, --model", "MODEL", "a model, or a GGUF file with only a vocabulary",
     .text = &given.model},
    {"-p, --prompt", "TEXT", "the text", .text = &given.prompt},
    {"-f, --file", "FILE", "read the text from a file", .text = &given.file},
    {"--stdin", NULL, "read the text from standard input", .flag = &given.from_stdin},
    {"--ids", NULL, "print only the ids, as [1, 2, 3]", .flag = &given.ids},
    {"--no-bos", NULL, "never add the start token", .flag = &given.no_bos},
    {"--no-escape", NULL, "leave \\n, \\t and the like as they are", .flag = &given.no_escape},
    {"--no-parse-special", NULL, "read control tokens as plain text",
     .flag = &given.no_parse_special},
    {"--show-count", NULL, "also print the number of tokens", .flag = &given.show_count},
    {"--log-disable", NULL, "accepted: there is no log", .flag = NULL},
    {0},
};

typedef struct {
    ifp_text text;
    char *source;
    ifp_vocab *vocab;
    ifp_tokenizer *tokenizer;
    ifp_token *tokens;
    size_t count;
} tokenizing;

static ifp_status encode(tokenizing *t, ifp_error *err)
{
    if (!given.model || !!given.prompt + !!given.file + given.from_stdin != 1)
        return ifp_fail(err, IFP_ERR_USAGE, "give -m MODEL, and one of -p, -f and --stdin");
    if (given.prompt)
        ifp_text_puts(&t->text, given.prompt);
    else
        IFP_TRY(ifp_prompt_read(given.file ? given.file : "/dev/stdin", &t->text, err));
    if (!given.no_escape)
        ifp_prompt_unescape(&t->text);

    IFP_TRY(ifp_model_resolve(given.model, NULL, cli_progress(), &t->source, err));
    IFP_TRY(ifp_vocab_open(t->source, &t->vocab, err));
    IFP_TRY(ifp_tokenizer_open(t->vocab, &t->tokenizer, err));
    unsigned flags = (given.no_bos ? 0 : IFP_ENCODE_ADD_SPECIAL) |
                     (given.no_parse_special ? 0 : IFP_ENCODE_PARSE_SPECIAL);
    return ifp_tokenizer_encode(t->tokenizer, ifp_text_string(&t->text), t->text.length, flags,
                                &t->tokens, &t->count, err);
}

static void print_tokens(const tokenizing *t)
{
    if (given.ids)
        putchar('[');
    for (size_t i = 0; i < t->count; i++) {
        if (given.ids) {
            printf("%s%d", i ? ", " : "", t->tokens[i]);
            continue;
        }
        ifp_string piece = ifp_tokenizer_piece(t->tokenizer, t->tokens[i], true);
        printf("%6d -> '", t->tokens[i]);
        cli_print_plain(stdout, piece.bytes, piece.length);
        puts("'");
    }
    if (given.ids)
        puts("]");
    if (given.show_count)
        printf("Total number of tokens: %zu\n", t->count);
}

static int run(const cli_command *command, const cli_arguments *arguments)
{
    (void)command;
    (void)arguments;
    ifp_error err;
    tokenizing t = {0};
    ifp_status status = encode(&t, &err);
    if (status == IFP_OK)
        print_tokens(&t);
    free(t.tokens);
    ifp_tokenizer_close(t.tokenizer);
    ifp_vocab_close(t.vocab);
    free(t.source);
    ifp_text_release(&t.text);
    return cli_finish(status, &err);
}

const cli_command cli_tokenize = {
    .name = "tokenize",
    .usage = "-m MODEL (-p TEXT | -f FILE | --stdin) [OPTIONS]",
    .summary = "Print a text's tokens, as llama-tokenize does.",
    .example = "-m model.gguf -p \"what is a LLM?\" --ids",
    .options = {options},
    .run = run,
};
