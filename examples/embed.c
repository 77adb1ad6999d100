/*
 * Completes a prompt with libinferprof-engine. It runs by itself, or profiled:
 *
 *     build/inferprof record -- build/examples/example_embed synth:tiny "Once upon a time"
 */
#include <inferprof/llm.h>
#include <stdio.h>

enum {
    NEW_TOKENS = 32
};

static ifp_status complete(ifp_llm *llm, void *prompt, ifp_error *err)
{
    ifp_status status = ifp_llm_feed(llm, prompt, err);
    ifp_llm_token token = {0};
    for (int i = 0; i < NEW_TOKENS && status == IFP_OK && !token.is_end; i++) {
        status = ifp_llm_next(llm, &token, err);
        if (status == IFP_OK)
            fwrite(token.bytes, 1, token.length, stdout);
    }
    putchar('\n');
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s MODEL PROMPT\n", argv[0]);
        return 2;
    }
    ifp_llm_options options = {.size = sizeof options, .model = argv[1], .temperature = 0.8F};
    ifp_error err;
    if (ifp_llm_run(&options, complete, argv[2], &err) != IFP_OK) {
        fprintf(stderr, "%s\n", err.message);
        return err.status == IFP_ERR_NOT_FOUND ? 2 : 1;
    }
    return 0;
}
