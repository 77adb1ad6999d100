#include "commands.h"
#include "console.h"

#include <inferprof/model.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static bool as_json;
static bool with_tensors;

static const cli_option options[] = {
    {"--tensors", NULL, "also list the tensors", .flag = &with_tensors},
    {"--json", NULL, "print one JSON object", .flag = &as_json},
    {0},
};

/* JSON takes only UTF-8, and a file's strings may be anything. */
static json_t *text_value(const char *text)
{
    json_t *value = text ? json_string(text) : json_null();
    return value ? value : json_string("(not UTF-8)");
}

static json_t *describe(const ifp_model_info *info)
{
    const ifp_model_config *c = &info->config;
    const struct {
        const char *key;
        json_t *value;
    } facts[] = {
        {"name", text_value(info->name)},
        {"architecture", text_value(info->architecture)},
        {"type", text_value(info->type_name)},
        {"synthetic", json_boolean(info->synthetic)},
        {"parameters", json_integer((json_int_t)info->parameters)},
        {"weight_bytes", json_integer((json_int_t)info->weight_bytes)},
        {"layers", json_integer((json_int_t)c->layers)},
        {"width", json_integer((json_int_t)c->width)},
        {"ffn_width", json_integer((json_int_t)c->ffn_width)},
        {"heads", json_integer((json_int_t)c->heads)},
        {"kv_heads", json_integer((json_int_t)c->kv_heads)},
        {"head_size", json_integer((json_int_t)c->head_size)},
        {"train_context", json_integer((json_int_t)c->train_context)},
        {"rope_base", json_real(c->rope_base)},
        {"tied_embedding", json_boolean(info->embedding == info->output)},
        {"vocabulary", json_integer((json_int_t)c->vocab_size)},
        {"tokenizer", text_value(info->vocab.kind)},
        {"pre_tokenizer", text_value(info->vocab.pre)},
    };
    json_t *object = json_object();
    for (size_t i = 0; i < IFP_COUNT(facts); i++)
        json_object_set_new(object, facts[i].key, facts[i].value);
    return object;
}

static void print_json(const ifp_model_info *info, json_t *facts)
{
    json_t *tensors = with_tensors ? json_array() : NULL;
    for (size_t i = 0; tensors && i < info->tensor_count; i++) {
        const ifp_tensor *t = &info->tensors[i];
        json_array_append_new(tensors, json_pack("{ss ss sI sI}", "name", t->name, "type",
                                                 t->type->name, "rows", (json_int_t)t->rows,
                                                 "columns", (json_int_t)t->columns));
    }
    if (tensors)
        json_object_set_new(facts, "tensors", tensors);
    json_dumpf(facts, stdout, JSON_INDENT(2));
    putchar('\n');
}

static void print_text(const ifp_model_info *info, json_t *facts)
{
    const char *key;
    json_t *value;
    json_object_foreach(facts, key, value)
    {
        printf("%-16s", key);
        if (json_is_string(value))
            cli_print_plain(stdout, json_string_value(value), json_string_length(value));
        else
            json_dumpf(value, stdout, JSON_ENCODE_ANY);
        putchar('\n');
    }
    for (size_t i = 0; with_tensors && i < info->tensor_count; i++) {
        const ifp_tensor *t = &info->tensors[i];
        printf("%-28s %-5s %6zu x %zu\n", t->name, t->type->name, t->rows, t->columns);
    }
}

static int run(const cli_command *command, const cli_arguments *arguments)
{
    (void)command;
    ifp_error err;
    ifp_model *model = NULL;
    const char *source = arguments->operands[0];
    char *fetched = NULL;
    ifp_status status = IFP_OK;
    if (strncmp(source, "hf:", 3) == 0)
        status = ifp_model_resolve(source, NULL, cli_progress(), &fetched, &err);
    if (status == IFP_OK)
        status = ifp_model_open(fetched ? fetched : source, &model, &err);
    if (status == IFP_OK) {
        const ifp_model_info *info = ifp_model_describe(model);
        json_t *facts = describe(info);
        (as_json ? print_json : print_text)(info, facts);
        json_decref(facts);
    }
    ifp_model_close(model);
    free(fetched);
    return cli_finish(status, &err);
}

const cli_command cli_model_info = {
    .name = "model info",
    .usage = "MODEL [OPTIONS]",
    .summary = "Check a model, and print its shape.",
    .example = "model.gguf --tensors",
    .options = {options},
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
