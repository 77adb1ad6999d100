/* The models of a measured run, and keeping its outputs off their files. */
#include <inferprof/model_files.h>

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool describes_a_model(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && (strcmp(dot, ".json") == 0 || strcmp(dot, ".safetensors") == 0);
}

static ifp_status check_folder(const char *output, const char *path, DIR *folder, ifp_error *err)
{
    ifp_text file = {0};
    ifp_status status = IFP_OK;
    for (struct dirent *entry; status == IFP_OK && (entry = readdir(folder));) {
        ifp_text_clear(&file);
        ifp_text_printf(&file, "%s/%s", path, entry->d_name);
        if (describes_a_model(entry->d_name))
            status =
                file.failed ? ifp_fail_memory(err) : ifp_check_distinct(output, file.data, err);
    }
    ifp_text_release(&file);
    return status;
}

static ifp_status check_parts(const char *output, const char *path, ifp_error *err)
{
    ifp_model *model;
    if (ifp_model_open(path, &model, NULL) != IFP_OK)
        return IFP_OK; /* whoever reads it says why, before anything is written */
    ifp_status status = IFP_OK;
    for (size_t i = 0; status == IFP_OK && ifp_model_file(model, i); i++)
        status = ifp_check_distinct(output, ifp_model_file(model, i), err);
    ifp_model_close(model);
    return status;
}

ifp_status ifp_check_outside_model(const char *output, const char *model, ifp_error *err)
{
    IFP_TRY(ifp_check_distinct(output, model, err));
    if (!output || !model || access(output, F_OK) != 0)
        return IFP_OK;
    DIR *folder = opendir(model);
    if (!folder)
        return check_parts(output, model, err);
    ifp_status status = check_folder(output, model, folder, err);
    closedir(folder);
    return status;
}

static ifp_status check_outputs(const ifp_launch_options *launch, const char *model, ifp_error *err)
{
    IFP_TRY(ifp_check_outside_model(launch->record.profile_path, model, err));
    return ifp_check_outside_model(launch->html_path, model, err);
}

static ifp_status check_opens(const char *path, ifp_error *err)
{
    ifp_model *model;
    IFP_TRY(ifp_model_open(path, &model, err));
    ifp_model_close(model);
    return IFP_OK;
}

static ifp_status add_model(const ifp_model_request *request, const char *name,
                            const ifp_launch_options *launch, ifp_text *paths, ifp_error *err)
{
    if (!*name)
        return ifp_fail(err, IFP_ERR_USAGE, "-m has a model with an empty name");
    char *path;
    IFP_TRY(ifp_model_resolve(name, request->type, request->progress, &path, err));
    bool converted = strcmp(name, path) != 0;
    if (request->type && !converted)
        request->notify(NULL, "--type applies only to safetensors weights; see 'model convert'");
    ifp_status status = check_outputs(launch, path, err);
    if (status == IFP_OK && converted)
        status = check_outputs(launch, name, err);
    if (status == IFP_OK && paths->length > 0) /* now, and not after the others' long runs */
        status = check_opens(path, err);
    ifp_text_printf(paths, "%s%s", paths->length ? IFP_MODEL_SEPARATOR : "", path);
    free(path);
    return status == IFP_OK && paths->failed ? ifp_fail_memory(err) : status;
}

/* Cuts the first name off a list. A comma within the name of an existing file separates nothing. */
static char *take_name(char **list)
{
    char *name = *list;
    for (size_t end = strlen(name); end > 0; end--) {
        char after = name[end];
        if (after != ',' && after != '\0')
            continue;
        name[end] = '\0';
        if (access(name, F_OK) == 0) {
            *list = after ? name + end + 1 : NULL;
            return name;
        }
        name[end] = after;
    }
    return strsep(list, ",");
}

ifp_status ifp_find_models(const ifp_model_request *request, const ifp_launch_options *launch,
                           ifp_text *paths, ifp_error *err)
{
    if (!request->name || !*request->name)
        return ifp_fail(err, IFP_ERR_USAGE,
                        "name a model with -m: a GGUF file, a model folder, hf:OWNER/NAME, or "
                        "synth:tinyllama-1.1b:q8_0 for one that needs no download");
    char *names = strdup(request->name);
    ifp_status status = names ? IFP_OK : ifp_fail_memory(err);
    for (char *rest = names; status == IFP_OK && rest && *rest;)
        status = add_model(request, request->is_list ? take_name(&rest) : strsep(&rest, ""), launch,
                           paths, err);
    free(names);
    return status;
}
