#include "commands.h"
#include "console.h"
#include "rendering.h"

#include <inferprof/coll_log.h>
#include <inferprof/compare.h>
#include <math.h>
#include <string.h>

static double slower_limit_pct = NAN;
static const char *collective;
static int64_t ranks;
static bool has_groups;

static const cli_option options[] = {
    {"--vs", NULL, "ends a side, whose profiles are then repeats: A1 A2 --vs B1 B2",
     .flag = &has_groups},
    {"--fail-if-slower", "PCT", "exit with 1 if a speed drops by more than this, or is missing",
     .real = &slower_limit_pct, .min = 0, .max = 99},
    {"--collective", "NAME", "for logs that do not say", .text = &collective,
     .choices = CLI_COLLECTIVE_CHOICES},
    {"--ranks", "N", "for logs that do not say", .integer = &ranks, .min = 1,
     .max = IFP_COLL_MAX_RANKS},
    {0},
};

/* An operand is the very word that was typed, so its address gives its place among the --vs. */
static void assign_sides(const cli_arguments *arguments, unsigned *sides)
{
    unsigned side = 0;
    for (int word = 0, operand = 0; word < arguments->count; word++) {
        if (arguments->words[word] == arguments->operands[operand]) {
            sides[operand++] = side;
            side += !has_groups;
        } else {
            side += strcmp(arguments->words[word], "--vs") == 0;
        }
    }
}

static void tell(bool fails, const char *reason)
{
    fflush(stdout);
    cli_print_line(fails ? "check failed: " : "warning: ", reason);
}

static int run(const cli_command *command, const cli_arguments *arguments)
{
    (void)command;
    unsigned sides[IFP_MAX_COMPARED] = {0};
    assign_sides(arguments, sides);
    ifp_compare_options compare = {.paths = (const char *const *)arguments->operands,
                                   .sides = sides,
                                   .count = (size_t)arguments->operand_count,
                                   .collective = collective,
                                   .ranks = ranks,
                                   .slower_limit_pct = slower_limit_pct,
                                   .output = cli_rendering.output,
                                   .stream = stdout,
                                   .tell = tell,
                                   .notify = cli_print_notice};
    ifp_error err;
    bool passed = false;
    ifp_status status = cli_choose_rendering(&compare.report, &err);
    if (status == IFP_OK && ifp_report_extras(compare.report.format) != 0)
        status = ifp_fail(&err, IFP_ERR_USAGE, "a comparison has neither a trace nor stacks");
    if (status == IFP_OK)
        status = ifp_compare_files(&compare, &passed, &err);
    int exit_code = cli_finish(status, &err);
    return exit_code != 0 ? exit_code : !passed;
}

const cli_command cli_compare = {
    .name = "compare",
    .usage = "A B... [OPTIONS]",
    .summary =
        "Show what changed between profiles, why, and whether it is noise.\n"
        "The first side is the baseline. Logs of collective benchmarks are compared size by size.",
    .example = "old-*.ifp --vs new-*.ifp --fail-if-slower 5",
    .options = {options, cli_rendering_options},
    .min_operands = 2,
    .max_operands = IFP_MAX_COMPARED,
    .run = run,
};
