/* coll install: prepares a benchmark stack, and says what became of each part. */
#include "commands.h"
#include "console.h"
#include "rendering.h"

#include <inferprof/coll_install.h>
#include <jansson.h>
#include <string.h>

static ifp_install_options settings;
static bool as_json;

static const cli_option options[] = {
    {"-n, --dry-run", NULL, "say what would be done, and change nothing",
     .flag = &settings.dry_run},
    {"--rebuild", NULL, "fetch and build again, as for a branch that has moved",
     .flag = &settings.rebuild},
    {"--no-check", NULL, "do not run the config's benchmark", .flag = &settings.no_check},
    {"--junit", "FILE", "write the check's results as JUnit XML", .text = &settings.junit_path},
    {"--json", NULL, "print the outcome as JSON", .flag = &as_json},
    {0},
};

static void print_line(const char *label, const char *value)
{
    if (!value)
        return;
    printf("%-13s ", label);
    cli_print_plain(stdout, value, strlen(value));
    putchar('\n');
}

static void print_text(const ifp_install_result *result)
{
    print_line("mpirun", result->mpirun);
    print_line("MPI version", result->mpi_version);
    print_line("compiler", result->compiler);
    print_line("library", result->library);
    for (size_t i = 0; i < result->component_count && result->components[0].path; i++) {
        const ifp_install_component_result *component = &result->components[i];
        printf("\n%s: %s\n", component->name, component->action);
        print_line("  because", component->reason);
        print_line("  repository", component->repository);
        print_line("  ref", component->ref);
        print_line("  commit", component->commit);
        print_line("  command", settings.dry_run ? component->build : NULL);
        print_line("  path", strcmp(component->action, "failed") == 0 ? NULL : component->path);
        print_line("  log", component->log);
    }
    if (result->check)
        printf("\ncheck: %s\n", result->check);
    print_line("  command", result->check_command);
    print_line("  log", result->check_log);
    if (result->check_report)
        printf("\n%s", result->check_report);
}

/* Logs and paths need not be UTF-8, which JSON must be. */
static json_t *string_or_null(const char *text)
{
    if (!text)
        return json_null();
    ifp_text valid = {0};
    for (size_t left = strlen(text); left > 0;) {
        uint32_t code;
        size_t length = ifp_utf8_decode(text, left, &code);
        ifp_text_append(&valid, length ? text : "?", length ? length : 1);
        text += length ? length : 1;
        left -= length ? length : 1;
    }
    json_t *string = json_string(ifp_text_string(&valid));
    ifp_text_release(&valid);
    return string;
}

static void put(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, string_or_null(text));
}

static json_t *component_json(const ifp_install_component_result *component)
{
    json_t *object = json_object();
    put(object, "name", component->name);
    put(object, "action", component->action);
    put(object, "reason", component->reason);
    put(object, "repository", component->repository);
    put(object, "ref", component->ref);
    put(object, "commit", component->commit);
    put(object, "command", component->build);
    put(object, "path", component->path);
    put(object, "log", component->log);
    return object;
}

static json_t *check_json(const ifp_install_result *result)
{
    if (!result->check)
        return json_null();
    json_t *object = json_object();
    json_t *report = result->check_report ? json_loads(result->check_report, 0, NULL) : NULL;
    put(object, "outcome", result->check);
    put(object, "command", result->check_command);
    put(object, "log", result->check_log);
    json_object_set_new(object, "report", report ? report : json_null());
    return object;
}

static void print_json(const ifp_install_result *result, const char *error)
{
    json_t *root = json_pack("{s:b, s:b}", "ok", !error, "dry_run", settings.dry_run);
    put(root, "error", error);
    put(root, "failed_log", result->failed_log);
    put(root, "log_end", result->log_end);
    put(root, "mpirun", result->mpirun);
    put(root, "mpi_version", result->mpi_version);
    put(root, "compiler", result->compiler);
    put(root, "library", result->library);
    json_t *components = json_array();
    for (size_t i = 0; i < result->component_count; i++)
        json_array_append_new(components, component_json(&result->components[i]));
    json_object_set_new(root, "components", components);
    json_object_set_new(root, "check", check_json(result));
    json_dumpf(root, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    putchar('\n');
    json_decref(root);
}

static void print_log_end(const char *end)
{
    fputs(*end ? "\nThe end of the log:\n" : "\nThe log is empty.\n", stderr);
    for (size_t length; *end; end += length + (end[length] == '\n')) {
        length = strcspn(end, "\n");
        fputs("  | ", stderr);
        cli_print_plain(stderr, end, length);
        fputc('\n', stderr);
    }
}

static int install(const cli_command *command, const cli_arguments *arguments)
{
    (void)command;
    settings.config_path = arguments->operands[0];
    settings.check_report = cli_report_options(as_json ? IFP_REPORT_JSON : IFP_REPORT_TEXT, stdout);
    settings.notify = cli_print_notice;
    ifp_error err;
    ifp_install_result result;
    ifp_status status = ifp_coll_install(&settings, &result, &err);
    if (as_json)
        print_json(&result, status == IFP_OK ? NULL : err.message);
    else
        print_text(&result);
    fflush(stdout);
    if (result.log_end)
        print_log_end(result.log_end);
    ifp_arena_release(&result.memory);
    return cli_finish(status, &err);
}

const cli_command cli_coll_install = {
    .name = "coll install",
    .usage = "CONFIG.json [OPTIONS]",
    .summary = "Fetch, build and check a cluster's benchmark stack, as your config says.",
    .example = "stack.json --dry-run",
    .options = {options},
    .min_operands = 1,
    .max_operands = 1,
    .run = install,
};
