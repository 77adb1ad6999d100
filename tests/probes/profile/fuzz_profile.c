/* Whatever the bytes, the reader refuses them or keeps the promises of profile.h. */
#include "fuzz.h"
#include "long_run.h"
#include "sample.h"

#include <inferprof/profile_merge.h>
#include <inferprof/profile_window.h>
#include <unistd.h>

bool fuzz_seed(size_t index, ifp_text *seed)
{
    if (index > 1)
        return false;
    const char *path = index ? make_long_run("seed.ifp", 20) : make_sample("seed.ifp", "");
    return ifp_file_read(path, 1000000, seed, NULL) == IFP_OK;
}

static bool in_range(int64_t id, size_t count)
{
    return id >= 0 && (size_t)id < count;
}

static bool is_sound(const ifp_profile *profile)
{
    bool sound = true;
    for (size_t i = 0; i < profile->threads.count; i++) {
        const ifp_thread_row *row = &profile->threads.rows[i];
        sound &= row->id == (int64_t)i && in_range(row->process, profile->processes.count) &&
                 !(row->cpu_s < 0) && !isinf(row->cpu_s);
    }
    for (size_t i = 0; i < profile->kernels.count; i++) {
        const ifp_kernel_row *row = &profile->kernels.rows[i];
        sound &= in_range(row->phase, profile->phases.count) &&
                 in_range(row->thread, profile->threads.count) && row->kernel &&
                 row->calls >= IFP_UNKNOWN && profile->phases.rows[row->phase].name;
    }
    return sound;
}

/* The seed has rows of every table, and a merge refuses these. */
static void forget_other_runs(void *context, ifp_profile *rank)
{
    (void)context;
    rank->scale_runs.count = rank->scale_speeds.count = rank->scale_parts.count = 0;
    rank->candidates.count = rank->trials.count = rank->choices.count = 0;
    rank->coll_ranks.count = rank->coll_pairs.count = rank->coll_models.count = 0;
    rank->coll_runs.count = rank->coll_rows.count = rank->coll_notes.count = 0;
}

/* One input in eight: a merge reads the file twice more. */
static bool is_chosen(const uint8_t *data, size_t size)
{
    unsigned sum = 0;
    for (size_t i = 0; i < size; i++)
        sum += data[i];
    return sum % 8 == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *path;
    if (!path)
        path = test_path("input.ifp");
    unlink(path); /* ext4 writes a truncated file to the disk when it is closed */
    FILE *file = fopen(path, "we");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0)
        abort();
    ifp_profile *profile = NULL;
    ifp_error err;
    bool loaded = ifp_profile_load(path, &profile, &err) == IFP_OK;
    if (loaded ? !is_sound(profile) : !strstr(err.message, path))
        abort();
    if (loaded && ifp_profile_cut(profile, 0.5, 12, NULL) == IFP_OK && !is_sound(profile))
        abort();
    ifp_profile_free(profile);
    if (is_chosen(data, size) && ifp_profile_load_latest(path, 5, &profile, NULL) == IFP_OK) {
        if (!is_sound(profile))
            abort();
        ifp_profile_free(profile);
    }

    ifp_merge_options merge = {.paths = &path, .path_count = 1, .amend = forget_other_runs};
    if (loaded && is_chosen(data, size) && ifp_profile_merge(&merge, &profile, &err) == IFP_OK) {
        if (!is_sound(profile))
            abort();
        ifp_profile_free(profile);
    }
    return 0;
}
