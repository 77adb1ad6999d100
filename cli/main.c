/* The inferprof program. It links no OpenMP, which would pin it, and its children, before main. */
#include "commands.h"
#include "console.h"
#include "device.h"
#include "measure.h"

#include <fcntl.h>
#include <inferprof/file.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const cli_command *const commands[] = {
    &cli_run,        &cli_bench,         &cli_batched_bench, &cli_perplexity,   &cli_record,
    &cli_report,     &cli_compare,       &cli_scale,         &cli_machine,      &cli_tune,
    &cli_coll_run,   &cli_coll_import,   &cli_coll_check,    &cli_coll_install, &cli_tokenize,
    &cli_model_pull, &cli_model_convert, &cli_model_synth,   &cli_model_info,
};

static void print_overview(FILE *stream)
{
    fputs("inferprof shows where the time of LLM inference goes.\n\n"
          "usage: inferprof COMMAND [OPTIONS]\n\n",
          stream);
    for (size_t i = 0; i < IFP_COUNT(commands); i++)
        fprintf(stream, "  %-16s%.*s\n", commands[i]->name,
                (int)strcspn(commands[i]->summary, "\n"), commands[i]->summary);
    fputs("\nThe " CLI_GPU_CAVEAT " (--device cuda).\n", stream);
    fprintf(stream, "\nexample:\n  inferprof %s %s\n\n'inferprof COMMAND --help' tells more.\n",
            cli_run.name, cli_run.example);
}

static bool asks_for_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
}

/* `words` ends with NULL. *used says how many of them the nearest command's name takes. */
static const cli_command *nearest_command(char **words, int *used, size_t *distance)
{
    const cli_command *nearest = NULL;
    *distance = SIZE_MAX;
    for (size_t i = 0; i < IFP_COUNT(commands); i++) {
        const char *name = commands[i]->name;
        size_t first = strcspn(name, " ");
        size_t edits = cli_edit_distance(words[0], strlen(words[0]), name, first);
        if (name[first] == ' ') {
            const char *second = words[1] ? words[1] : "";
            edits += cli_edit_distance(second, strlen(second), name + first + 1,
                                       strlen(name + first + 1));
        }
        if (edits < *distance) {
            nearest = commands[i];
            *distance = edits;
            *used = name[first] == ' ' ? 2 : 1;
        }
    }
    return nearest;
}

static int run_command(const cli_command *command, int count, char **words)
{
    ifp_error err;
    cli_arguments arguments;
    bool wants_help;
    ifp_rank rank;
    bool helper_speaks = command->follows_nccl_tests; /* once for all ranks */
    ifp_status status = cli_parse(command, count, words, &arguments, &wants_help,
                                  helper_speaks ? NULL : stderr, &err);
    if (status != IFP_OK && helper_speaks && ifp_rank_detect(&rank))
        return command->run(command, &(cli_arguments){.count = count, .words = words});
    if (status != IFP_OK)
        return cli_refuse(command, &err);
    if (wants_help)
        cli_print_help(command, stdout);
    int exit_code = wants_help ? cli_finish(IFP_OK, NULL) : command->run(command, &arguments);
    free(arguments.operands);
    return exit_code;
}

static void clean_up_and_die(int number)
{
    ifp_output_abandon();
    signal(number, SIG_DFL);
    raise(number);
}

static void let_the_write_fail(int number)
{
    (void)number;
}

/* Half a model is gigabytes under a hidden name. Unlike SIG_IGN, no handler outlives an exec. */
static void leave_no_partial_files(void)
{
    static const struct {
        int number;
        void (*handler)(int);
    } plans[] = {{SIGINT, clean_up_and_die},
                 {SIGTERM, clean_up_and_die},
                 {SIGHUP, clean_up_and_die},
                 {SIGXFSZ, let_the_write_fail}};
    for (size_t i = 0; i < IFP_COUNT(plans); i++) {
        struct sigaction now;
        if (sigaction(plans[i].number, NULL, &now) == 0 && now.sa_handler != SIG_IGN)
            sigaction(plans[i].number, &(struct sigaction){.sa_handler = plans[i].handler}, NULL);
    }
}

/* Else a file that we write could get one of these numbers, and our messages with it. */
static void occupy_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC); /* writes fail; a child finds it closed */
}

int main(int argc, char **argv)
{
    ifp_error err;
    occupy_closed_streams();
    leave_no_partial_files();
    if (argc < 2) {
        print_overview(stderr);
        return ifp_exit_code(IFP_ERR_USAGE);
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("inferprof " IFP_VERSION);
        return cli_finish(IFP_OK, NULL);
    }

    int used = 0;
    size_t distance;
    const cli_command *command = nearest_command(argv + 1, &used, &distance);
    if (distance == 0)
        return run_command(command, argc - 1 - used, argv + 1 + used);
    if (asks_for_help(argv[argc - 1]) || asks_for_help(argv[1])) {
        print_overview(stdout);
        return cli_finish(IFP_OK, NULL);
    }
    ifp_error_set(&err, IFP_ERR_USAGE, 0, "no such command; 'inferprof --help' lists them");
    if (distance <= 2)
        ifp_error_set(&err, IFP_ERR_USAGE, 0, "no such command; did you mean '%s'?", command->name);
    return cli_finish(IFP_ERR_USAGE, &err);
}
