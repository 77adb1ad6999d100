/* inferprof-engine MODEL COMMAND OPTIONS...: the child in which inferprof runs an engine command.
 */
#include "commands.h"
#include "console.h"
#include "measure.h"

#include <inferprof/clock.h>
#include <stdlib.h>
#include <string.h>

static ifp_status generate(ifp_error *err)
{
    return ifp_job_generate(&cli_job, &cli_generate, err);
}

static const struct {
    const cli_command *command;
    ifp_status (*run)(ifp_error *err);
} jobs[] = {
    {&cli_run, generate},
};

static ifp_status run_job(int argc, char **argv, ifp_error *err)
{
    for (size_t i = 0; argc >= 3 && i < IFP_COUNT(jobs); i++) {
        if (strcmp(argv[2], jobs[i].command->name) != 0)
            continue;
        cli_arguments arguments;
        bool wants_help;
        IFP_TRY(cli_parse(jobs[i].command, argc - 3, argv + 3, &arguments, &wants_help, err));
        free(arguments.operands);
        cli_job.model = argv[1];
        cli_job.events = cli_profile.events;
        cli_job.output = cli_profile.json ? stderr : stdout;
        cli_job.log = stderr;
        return jobs[i].run(err);
    }
    return ifp_fail(err, IFP_ERR_USAGE, "this is a helper program; start 'inferprof' instead");
}

int main(int argc, char **argv)
{
    ifp_error err;
    cli_job.start_ticks = ifp_ticks();
    return cli_finish(run_job(argc, argv, &err), &err);
}
