/*
 * An entry is a small profile, ceilings/MACHINE/CPUS.ifp, where both names are hashes. It holds a
 * seal over its key and its rows, so one that is damaged, or was copied from elsewhere, is ignored.
 */
#include <inferprof/ceilings.h>
#include <inferprof/hash.h>

#include "borrow.h"
#include "cover.h"
#include "policy.h"

#include <dirent.h>
#include <inferprof/numa.h>
#include <inferprof/profile_writer.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define METHOD 1 /* raise it when old figures no longer compare with new ones */
#define MAX_ENTRY_BYTES (4 << 20)
#define MAX_ENTRIES_SEARCHED 32
#define NAME_DIGITS 16
#define SUFFIX ".ifp"

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return text ? ifp_hash_bytes(hash, text, strlen(text) + 1) : ifp_hash_bytes(hash, "", 1);
}

static uint64_t hash_machine(const ifp_node_row *node, memory_policy policy)
{
    char numbers[64];
    snprintf(numbers, sizeof numbers, "%d %g %d", METHOD, node->cpu_quota, policy.mode);
    uint64_t hash =
        hash_text(hash_text(hash_text(IFP_HASH_START, node->host), node->cpu_model), numbers);
    hash = ifp_hash_bytes(hash, &policy.nodes, sizeof policy.nodes);
    return ifp_hash_bytes(hash, &policy.allowed, sizeof policy.allowed);
}

static ifp_short_text make_seal(uint64_t machine, const ifp_profile *profile)
{
    uint64_t hash = hash_text(machine, profile->nodes.rows[0].allowed_cpus);
    for (size_t i = 0; i < profile->ceilings.count; i++) {
        const ifp_ceiling_row *row = &profile->ceilings.rows[i];
        const char *texts[] = {row->kind,   row->level, row->cpus,       row->isa,
                               row->source, row->note,  row->measured_at};
        for (size_t j = 0; j < IFP_COUNT(texts); j++)
            hash = hash_text(hash, texts[j]);
        const double numbers[] = {(double)row->cpu_numa_node, (double)row->memory_numa_node,
                                  (double)row->threads, row->value};
        hash = ifp_hash_bytes(hash, numbers, sizeof numbers);
    }
    ifp_short_text seal;
    snprintf(seal.text, sizeof seal.text, "%016" PRIx64, hash);
    return seal;
}

static bool append_folder(uint64_t machine, ifp_text *path)
{
    if (!ifp_cache_folder(path))
        return false;
    ifp_text_printf(path, "/ceilings/%016" PRIx64, machine);
    return !path->failed;
}

static bool append_name(const ifp_node_row *node, ifp_text *path)
{
    ifp_text_printf(path, "/%016" PRIx64 SUFFIX, hash_text(IFP_HASH_START, node->allowed_cpus));
    return !path->failed;
}

static ifp_status write_entry(const ifp_profile *profile, ifp_text *path, ifp_error *err)
{
    ifp_node_row node = profile->nodes.rows[0];
    node.topology_xml = NULL;
    uint64_t machine = hash_machine(&node, ifp_memory_policy_now());
    if (!append_folder(machine, path))
        return ifp_fail(err, IFP_ERR_IO, "there is no folder for the cache");
    IFP_TRY(ifp_make_directories(path->data, err));
    if (!append_name(&node, path))
        return ifp_fail_memory(err);

    ifp_short_text seal = make_seal(machine, profile);
    /* The run that measured them may be a user's, whose command line has no place here. */
    ifp_profile entry = {
        .run = {.kind = IFP_RUN_MACHINE, .version = profile->run.version, .complete = 1},
        .nodes = {&node, 1},
        .processes = {&(ifp_process_row){0}, 1},
        .settings = {&(ifp_setting_row){0, "cache", "seal", seal.text}, 1},
        .ceilings = {profile->ceilings.rows, profile->ceilings.count}};
    ifp_profile_writer *writer;
    IFP_TRY(ifp_profile_writer_open(path->data, IFP_OUTPUT_REPLACE, &writer, err));
    ifp_profile_writer_put_all(writer, &entry);
    ifp_status status = ifp_profile_writer_commit(writer, err);
    ifp_profile_writer_close(writer);
    return status;
}

ifp_status ifp_ceilings_store(const ifp_profile *profile, ifp_error *err)
{
    ifp_text path = {0};
    ifp_status status = write_entry(profile, &path, err);
    ifp_text_release(&path);
    return status;
}

/* NULL unless it is sound. */
static ifp_profile *load_entry(const char *path, uint64_t machine)
{
    struct stat info;
    ifp_profile *entry;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) || info.st_size > MAX_ENTRY_BYTES ||
        ifp_profile_load(path, &entry, NULL) != IFP_OK)
        return NULL;
    if (entry->nodes.count == 1 && entry->nodes.rows[0].allowed_cpus &&
        entry->settings.count == 1 && entry->settings.rows[0].value &&
        strcmp(entry->settings.rows[0].value, make_seal(machine, entry).text) == 0)
        return entry;
    ifp_profile_free(entry);
    return NULL;
}

static bool adopt(ifp_profile *profile, const ifp_ceiling_row *rows, size_t count)
{
    ifp_ceiling_row *copies = ifp_arena_alloc(&profile->memory, count, sizeof *copies);
    if (!copies || count == 0)
        return false;
    for (size_t i = 0; i < count; i++) {
        ifp_ceiling_row *row = &copies[i];
        *row = rows[i];
        const char **texts[] = {&row->kind,   &row->level, &row->cpus,       &row->isa,
                                &row->source, &row->note,  &row->measured_at};
        for (size_t j = 0; j < IFP_COUNT(texts); j++)
            if (*texts[j] && !(*texts[j] = ifp_arena_strdup(&profile->memory, *texts[j])))
                return false;
    }
    profile->ceilings.rows = copies;
    profile->ceilings.count = count;
    return true;
}

static bool includes(const ifp_profile *entry, const ifp_cpuset *cpus)
{
    ifp_cpuset measured;
    return ifp_cpuset_parse(entry->nodes.rows[0].allowed_cpus, &measured, NULL) == IFP_OK &&
           ifp_cpuset_is_within(cpus, &measured);
}

static bool adopt_part(ifp_profile *profile, ifp_profile *entry, ifp_topology **topology)
{
    const ifp_node_row *node = &profile->nodes.rows[0];
    ifp_cpuset cpus;
    schedule part;
    if (ifp_cpuset_parse(node->allowed_cpus, &cpus, NULL) != IFP_OK || !includes(entry, &cpus) ||
        (!*topology && ifp_topology_load(topology, NULL) != IFP_OK) ||
        ifp_schedule_seats(*topology, &cpus, node->cpu_quota, &entry->memory, &part, NULL) !=
            IFP_OK)
        return false;
    ifp_ceiling_row *rows = (ifp_ceiling_row *)entry->ceilings.rows;
    return adopt(profile, rows, ifp_keep_covering(*topology, &part, rows, entry->ceilings.count));
}

/* True if `entry` has the node's CPUs, and more than *most in all. */
static bool adopt_if_wider(ifp_profile *profile, const ifp_profile *entry, size_t *most)
{
    ifp_cpuset cpus, measured;
    if (ifp_cpuset_parse(profile->nodes.rows[0].allowed_cpus, &cpus, NULL) != IFP_OK ||
        ifp_cpuset_parse(entry->nodes.rows[0].allowed_cpus, &measured, NULL) != IFP_OK ||
        !includes(entry, &cpus) || ifp_cpuset_count(&measured) <= *most)
        return false;
    *most = ifp_cpuset_count(&measured);
    return adopt(profile, entry->ceilings.rows, entry->ceilings.count);
}

static size_t count_remote_rows(const ifp_profile *profile)
{
    size_t count = 0;
    for (size_t i = 0; i < profile->ceilings.count; i++)
        count +=
            profile->ceilings.rows[i].cpu_numa_node != profile->ceilings.rows[i].memory_numa_node;
    return count;
}

static bool adopt_if_more_remote(ifp_profile *profile, const ifp_profile *entry)
{
    return count_remote_rows(entry) > count_remote_rows(profile) &&
           adopt(profile, entry->ceilings.rows, entry->ceilings.count);
}

typedef enum {
    FIRST_THAT_COVERS,
    WIDEST,
    MOST_REMOTE,
} wanted_entry;

static bool search_folder(ifp_profile *profile, const char *folder, uint64_t machine,
                          wanted_entry wanted)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return false;
    ifp_topology *topology = NULL;
    bool found = false;
    size_t searched = 0, most_cpus = 0;
    for (struct dirent *file; (wanted != FIRST_THAT_COVERS || !found) &&
                              searched < MAX_ENTRIES_SEARCHED && (file = readdir(listing));) {
        if (strlen(file->d_name) != NAME_DIGITS + strlen(SUFFIX))
            continue;
        searched++;
        const char *path = ifp_arena_printf(&profile->memory, "%s/%s", folder, file->d_name);
        ifp_profile *entry = path ? load_entry(path, machine) : NULL;
        if (entry && wanted == MOST_REMOTE)
            found |= adopt_if_more_remote(profile, entry);
        else if (entry)
            found |= wanted == WIDEST ? adopt_if_wider(profile, entry, &most_cpus)
                                      : adopt_part(profile, entry, &topology);
        ifp_profile_free(entry);
    }
    ifp_topology_free(topology);
    closedir(listing);
    return found;
}

static void add_borrowed(ifp_profile *profile, const ifp_profile *lender)
{
    size_t count = profile->ceilings.count;
    ifp_ceiling_row *rows =
        ifp_arena_alloc(&profile->memory, count + lender->ceilings.count, sizeof *rows);
    if (!rows)
        return;
    memcpy(rows, profile->ceilings.rows, count * sizeof *rows);
    for (size_t i = 0; i < lender->ceilings.count; i++) {
        if (lender->ceilings.rows[i].cpu_numa_node == IFP_UNKNOWN)
            continue;
        rows[count] = lender->ceilings.rows[i];
        rows[count].id = (int64_t)count;
        rows[count++].source = BORROWED_SOURCE;
    }
    adopt(profile, rows, count);
}

void ifp_borrow_numa_ceilings(ifp_profile *profile)
{
    if (profile->ceilings.count == 0 || count_remote_rows(profile) > 0 ||
        !ifp_has_several_numa_nodes())
        return;
    memory_policy unbound = {.allowed = ifp_memory_policy_now().allowed};
    uint64_t machine = hash_machine(&profile->nodes.rows[0], unbound);
    ifp_text folder = {0};
    ifp_profile lender = {0};
    if (append_folder(machine, &folder) &&
        search_folder(&lender, folder.data, machine, MOST_REMOTE))
        add_borrowed(profile, &lender);
    ifp_arena_release(&lender.memory);
    ifp_text_release(&folder);
}

bool ifp_ceilings_recall(ifp_profile *profile)
{
    const ifp_node_row *node = &profile->nodes.rows[0];
    uint64_t machine = hash_machine(node, ifp_memory_policy_now());
    ifp_text folder = {0}, path = {0};
    bool found = false;
    if (node->allowed_cpus && append_folder(machine, &folder) && append_folder(machine, &path) &&
        append_name(node, &path)) {
        ifp_profile *entry = load_entry(path.data, machine);
        found = entry && strcmp(entry->nodes.rows[0].allowed_cpus, node->allowed_cpus) == 0
                    ? adopt(profile, entry->ceilings.rows, entry->ceilings.count)
                    : search_folder(profile, folder.data, machine, FIRST_THAT_COVERS);
        ifp_profile_free(entry);
    }
    if (found)
        ifp_borrow_numa_ceilings(profile);
    ifp_text_release(&folder);
    ifp_text_release(&path);
    return found;
}

bool ifp_ceilings_recall_widest(ifp_profile *profile)
{
    const ifp_node_row *node = &profile->nodes.rows[0];
    uint64_t machine = hash_machine(node, ifp_memory_policy_now());
    ifp_text folder = {0};
    bool found = node->allowed_cpus && append_folder(machine, &folder) &&
                 search_folder(profile, folder.data, machine, WIDEST);
    ifp_text_release(&folder);
    return found;
}
