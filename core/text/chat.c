#include <inferprof/chat.h>

#include "jinja/syntax.h"

/* The templates of the families that we run need under a tenth of either. */
#define BASE_WORK ((size_t)128 << 20)
#define WORK_PER_BYTE 1024

static void add_message(jinja *j, jinja_list *messages, const char *role, ifp_string content)
{
    jinja_value message = jinja_new_table(j, JINJA_DICT);
    content.bytes = content.length > 0 ? content.bytes : "";
    jinja_set(j, message.table, jinja_text("role"), jinja_string(jinja_text(role)));
    jinja_set(j, message.table, jinja_text("content"), jinja_string(content));
    jinja_append(j, messages, message);
}

static jinja_table *make_variables(jinja *j, const ifp_chat *chat)
{
    jinja_table *variables = jinja_new_table(j, JINJA_OBJECT).table;
    jinja_value messages = jinja_new_list(j);
    if (chat->system.length > 0)
        add_message(j, messages.list, "system", chat->system);
    add_message(j, messages.list, "user", chat->user);
    const struct {
        const char *name;
        jinja_value value;
        bool is_defined;
    } given[] = {
        {"messages", messages, true},
        {"add_generation_prompt", jinja_boolean(true), true},
        {"tools", {.type = JINJA_NONE}, true},
        {"documents", {.type = JINJA_NONE}, true},
        {"bos_token", jinja_string(chat->bos), chat->bos.length > 0},
        {"eos_token", jinja_string(chat->eos), chat->eos.length > 0},
        {"enable_thinking", jinja_boolean(chat->thinking == IFP_FLAG_TRUE),
         chat->thinking != IFP_FLAG_UNSET},
    };
    for (size_t i = 0; i < IFP_COUNT(given); i++)
        if (given[i].is_defined)
            jinja_set(j, variables, jinja_text(given[i].name), given[i].value);
    jinja_define_functions(j, variables);
    return variables;
}

static ifp_status render(jinja *j, ifp_string source, const ifp_chat *chat)
{
    if (setjmp(j->escape))
        return j->error.status;
    const jinja_node *statements = jinja_parse(j, source);
    jinja_render(j, statements, make_variables(j, chat));
    return IFP_OK;
}

ifp_status ifp_chat_render(ifp_string source, const ifp_chat *chat, ifp_text *out, ifp_error *err)
{
    jinja j = {.budget = BASE_WORK + WORK_PER_BYTE * (chat->system.length + chat->user.length),
               .now = chat->now};
    ifp_status status = render(&j, source, chat);
    ifp_arena_release(&j.arena);
    if (status != IFP_OK) {
        ifp_text_release(&j.output);
        return ifp_fail(err, status, "%s", j.error.message);
    }
    *out = j.output;
    return IFP_OK;
}
