/*
 * For test_templates.py. Standard input has cases of four fields, each ended by a NUL: a template,
 * a system message, a user's message, and an ifp_flag for thinking. Each gives a field of output:
 * "=" and the text, or "!" and the error.
 */
#include <inferprof/chat.h>
#include <inferprof/file.h>
#include <stdio.h>
#include <string.h>

static ifp_string next_field(const char **at)
{
    ifp_string field = {*at, strlen(*at)};
    *at += field.length + 1;
    return field;
}

int main(void)
{
    ifp_text input = {0};
    if (ifp_file_read("/dev/stdin", 64 << 20, &input, NULL) != IFP_OK)
        return 1;
    for (const char *at = input.data; at < input.data + input.length;) {
        ifp_chat chat = {.bos = {"<s>", 3}, .eos = {"</s>", 4}, .now = 1767614400};
        ifp_string source = next_field(&at);
        chat.system = next_field(&at);
        chat.user = next_field(&at);
        chat.thinking = (ifp_flag)(next_field(&at).bytes[0] - '0');
        ifp_text text = {0};
        ifp_error err;
        if (ifp_chat_render(source, &chat, &text, &err) == IFP_OK)
            printf("=%s%c", ifp_text_string(&text), '\0');
        else
            printf("!%s%c", err.message, '\0');
        ifp_text_release(&text);
    }
    ifp_text_release(&input);
    return 0;
}
