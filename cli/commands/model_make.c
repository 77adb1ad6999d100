/* model pull, convert and synth: each ends by printing the path of a GGUF file. */
#include "commands.h"
#include "console.h"

#include <inferprof/launch.h>
#include <inferprof/model.h>
#include <stdlib.h>
#include <string.h>

static const char *type_name;
static const char *output;

static const cli_option type_option[] = {
    {"--type", "TYPE", "the matrices' type, such as f16 (default: q8_0)", .text = &type_name,
     .choices = CLI_TYPE_CHOICES},
    {0},
};

static const cli_option output_option[] = {
    {"-o, --output", "FILE", "the GGUF file to write", .text = &output},
    {0},
};

static int pull(const cli_command *command, const cli_arguments *arguments)
{
    (void)command;
    ifp_error err;
    ifp_text spec = {0};
    const char *name = arguments->operands[0];
    ifp_text_printf(&spec, "%s%s", strncmp(name, "hf:", 3) == 0 ? "" : "hf:", name);
    char *path = NULL;
    ifp_status status = spec.failed
                            ? ifp_fail_memory(&err)
                            : ifp_model_resolve(spec.data, type_name, cli_progress(), &path, &err);
    if (status == IFP_OK)
        puts(path);
    free(path);
    ifp_text_release(&spec);
    return cli_finish(status, &err);
}

static ifp_status write_model(const char *source, const ifp_type_info *type, const char *path,
                              ifp_error *err)
{
    if (!path)
        return ifp_fail(err, IFP_ERR_USAGE, "name the file to write with -o");
    IFP_TRY(ifp_check_distinct(path, source, err));
    ifp_model *model;
    IFP_TRY(ifp_model_open(source, &model, err));
    ifp_status status = ifp_model_write(model, type, path, IFP_OUTPUT_REPLACE, cli_progress(), err);
    ifp_model_close(model);
    if (status == IFP_OK)
        puts(path);
    return status;
}

static const char *output_path(const cli_arguments *arguments)
{
    return output ? output : arguments->operands[1];
}

static int convert(const cli_command *command, const cli_arguments *arguments)
{
    (void)command;
    ifp_error err;
    const ifp_type_info *type;
    const char *source = arguments->operands[0];
    char *fetched = NULL;
    ifp_status status = ifp_type_parse(type_name ? type_name : "q8_0", &type, &err);
    if (status == IFP_OK && strncmp(source, "hf:", 3) == 0)
        status = ifp_model_resolve(source, type_name, cli_progress(), &fetched, &err);
    if (status == IFP_OK)
        status = write_model(fetched ? fetched : source, type, output_path(arguments), &err);
    free(fetched);
    return cli_finish(status, &err);
}

static int synth(const cli_command *command, const cli_arguments *arguments)
{
    (void)command;
    ifp_error err;
    const char *shape = arguments->operands[0];
    if (!shape) {
        size_t count;
        const ifp_shape *shapes = ifp_shapes(&count);
        for (size_t i = 0; i < count; i++)
            puts(shapes[i].name);
        return cli_finish(IFP_OK, NULL);
    }

    ifp_text spec = {0};
    shape += strncmp(shape, "synth:", 6) == 0 ? 6 : 0;
    ifp_text_printf(&spec, "synth:%s", shape);
    if (type_name || !strchr(shape, ':'))
        ifp_text_printf(&spec, ":%s", type_name ? type_name : "q8_0");
    ifp_status status = spec.failed ? ifp_fail_memory(&err)
                                    : write_model(spec.data, NULL, output_path(arguments), &err);
    ifp_text_release(&spec);
    return cli_finish(status, &err);
}

const cli_command cli_model_pull = {
    .name = "model pull",
    .usage = "hf:OWNER/NAME[/FILE.gguf] [--type TYPE]",
    .summary = "Download a model into the cache, convert it if need be, and print its path.",
    .example = "hf:HuggingFaceTB/SmolLM2-135M-Instruct",
    .options = {type_option},
    .min_operands = 1,
    .max_operands = 1,
    .operand_choices = "",
    .run = pull,
};

const cli_command cli_model_convert = {
    .name = "model convert",
    .usage = "MODEL -o FILE [--type TYPE]",
    .summary = "Write a Hugging Face folder, or another model, as a GGUF file.",
    .example = "SmolLM2-135M-Instruct/ --type f16 -o smollm2-f16.gguf",
    .options = {type_option, output_option},
    .min_operands = 1,
    .max_operands = 2,
    .run = convert,
};

const cli_command cli_model_synth = {
    .name = "model synth",
    .usage = "[SHAPE[:TYPE] -o FILE]",
    .summary = "Write a real model's shape with random weights; alone, list the shapes.",
    .example = "tinyllama-1.1b:q8_0 -o tinyllama.gguf",
    .options = {type_option, output_option},
    .max_operands = 2,
    .operand_choices = CLI_SHAPE_CHOICES,
    .run = synth,
};
