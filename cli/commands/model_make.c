/* model pull, convert and synth: each ends by printing the path of a GGUF file. */
#include "commands.h"
#include "console.h"

#include <inferprof/model_files.h>
#include <stdlib.h>

static ifp_model_request model;
static const char *output;

static const cli_option type_option[] = {
    {"--type", "TYPE", "the matrices' type, such as f16 (default: q8_0)", .text = &model.type,
     .choices = CLI_TYPE_CHOICES},
    {0},
};

static const cli_option output_option[] = {
    {"-o, --output", "FILE", "the GGUF file to write", .text = &output},
    {0},
};

static const cli_option hub_option[] = {
    CLI_OFFLINE_OPTION,
    {0},
};

static ifp_status pull(const cli_arguments *arguments, ifp_error *err)
{
    char *path = NULL;
    model.name = arguments->operands[0];
    model.progress = cli_progress();
    ifp_status status = ifp_fetch_model(&model, &path, err);
    if (status == IFP_OK)
        cli_print_path(path);
    free(path);
    return status;
}

/* The file is named by -o, or else by a second operand. */
static ifp_status write_with(ifp_status (*writer)(const ifp_model_request *, const char *,
                                                  ifp_error *),
                             const cli_arguments *arguments, ifp_error *err)
{
    const char *second = arguments->operands[1], *path = output ? output : second;
    if (!path || (output && second))
        return ifp_fail(err, IFP_ERR_USAGE, "name one file to write, with -o");
    model.name = arguments->operands[0];
    model.progress = cli_progress();
    ifp_status status = writer(&model, path, err);
    if (status == IFP_OK)
        cli_print_path(path);
    return status;
}

static ifp_status convert(const cli_arguments *arguments, ifp_error *err)
{
    return write_with(ifp_convert_model, arguments, err);
}

static ifp_status synth(const cli_arguments *arguments, ifp_error *err)
{
    if (arguments->operand_count > 0)
        return write_with(ifp_synthesize_model, arguments, err);
    if (output || model.type)
        return cli_finish(
            ifp_fail(err, IFP_ERR_USAGE, "name a shape; 'inferprof model synth' lists them"), err);
    size_t count;
    const ifp_shape *shapes = ifp_shapes(&count);
    for (size_t i = 0; i < count; i++)
        puts(shapes[i].name);
    return IFP_OK;
}

const cli_command cli_model_pull = {
    .name = "model pull",
    .usage = "hf:OWNER/NAME[/FILE.gguf] [--type TYPE]",
    .summary = "Download a model into the cache, convert it if need be, and print its path.",
    .example = "hf:HuggingFaceTB/SmolLM2-135M-Instruct",
    .options = {type_option, hub_option},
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
    .options = {type_option, output_option, hub_option},
    .min_operands = 1,
    .max_operands = 2,
    .run = convert,
};

const cli_command cli_model_synth = {
    .name = "model synth",
    .usage = "[SHAPE[@LAYERS][:TYPE] -o FILE]",
    .summary = "Write a real model's shape with random weights; alone, list the shapes.",
    .example = "tinyllama-1.1b:q8_0 -o tinyllama.gguf",
    .options = {type_option, output_option},
    .max_operands = 2,
    .operand_choices = CLI_SHAPE_CHOICES,
    .run = synth,
};
