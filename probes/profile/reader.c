/* Opens a profile so that nothing in the file can run, and nothing on the disk changes. */
#include "table_reader.h"
#include "window/cutter.h"

#include <errno.h>
#include <inferprof/lock.h>
#include <inferprof/profile_meaning.h>
#include <inferprof/profile_window.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_FILE_BYTES 4000000000
#define MAX_DEFINITIONS 250 /* tables, indexes, views and triggers */
#define MAX_SQL_BYTES 10000
#define INSTRUCTIONS_PER_DEFINITION 8 /* loading one takes 7 */
#define WRITER_PATIENCE_MS 10000
#define READS_WITHOUT_LOCKS 20
#define INSTRUCTIONS_PER_CHECK 1000

/* `view` names the view or trigger on whose behalf the action is asked. */
static int authorize(void *context, int action, const char *table, const char *detail,
                     const char *schema, const char *view)
{
    (void)context, (void)table, (void)schema;
    if (action == SQLITE_FUNCTION && strcmp(detail, "count") != 0 && strcmp(detail, "like") != 0)
        return SQLITE_DENY;
    return view ? SQLITE_DENY : SQLITE_OK;
}

/* Trees that share pages can make a small file seem endless. */
static int spend_check(void *checks_left)
{
    return --*(int64_t *)checks_left < 0;
}

/* Starts one transaction, so that all tables come from the same commit of a live recording. */
static int begin(profile_reader *reader, const char *parameters, int64_t *application)
{
    int code = ifp_database_open(reader->path, parameters, &reader->database);
    if (code == SQLITE_OK)
        code = ifp_trailer_read_through(&reader->trailer, reader->database);
    if (code != SQLITE_OK)
        return code;
    sqlite3 *database = reader->database;
    sqlite3_db_config(database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_set_authorizer(database, authorize, NULL);
    sqlite3_limit(database, SQLITE_LIMIT_LENGTH, 2 * PROFILE_MAX_TEXT_BYTES);
    sqlite3_limit(database, SQLITE_LIMIT_SQL_LENGTH, MAX_SQL_BYTES);
    sqlite3_busy_timeout(database, WRITER_PATIENCE_MS);
    code = sqlite3_exec(database,
                        "PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON;"
                        "PRAGMA temp_store = MEMORY; BEGIN",
                        NULL, NULL, NULL);
    return code == SQLITE_OK ? ifp_database_integer(database, "PRAGMA application_id", application)
                             : code;
}

static ifp_status open_profile(profile_reader *reader)
{
    int64_t application = 0;
    int code = begin(reader, "mode=ro", &application);
    /* A killed writer leaves a journal that only a writer may play back. Our files need no
     * journal, so read it as it is. */
    if (code == SQLITE_READONLY || code == SQLITE_CANTOPEN || code == SQLITE_IOERR) {
        sqlite3_close(reader->database);
        code = begin(reader, "mode=ro&immutable=1", &application);
    }
    if (code == SQLITE_OK && application != PROFILE_APPLICATION_ID)
        code = SQLITE_NOTADB;
    return ifp_reader_check(reader, code);
}

static ifp_status check_header(const profile_reader *reader)
{
    int64_t version = 0;
    int64_t page_bytes = 0;
    int code = ifp_database_integer(reader->database, "PRAGMA user_version", &version);
    if (code == SQLITE_OK)
        code = ifp_database_integer(reader->database, "PRAGMA page_size", &page_bytes);
    IFP_TRY(ifp_reader_check(reader, code));
    if (version > PROFILE_VERSION)
        return ifp_fail(reader->err, IFP_ERR_UNSUPPORTED,
                        "%s: the profile has format version %lld, and inferprof " IFP_VERSION
                        " reads up to version %d; use a newer inferprof",
                        reader->path, (long long)version, PROFILE_VERSION);
    /* SQLite would fill a partial last page with zeros. */
    bool sound = version >= 1 && page_bytes > 0 && reader->file_bytes % page_bytes == 0;
    return ifp_reader_check(reader, sound ? SQLITE_OK : SQLITE_CORRUPT);
}

/* SQLite parses every definition before the first query, so only an interruption bounds that. */
static ifp_status load_definitions(const profile_reader *reader)
{
    int64_t checks_left = MAX_DEFINITIONS * INSTRUCTIONS_PER_DEFINITION / INSTRUCTIONS_PER_CHECK;
    int64_t count = 0;
    sqlite3_progress_handler(reader->database, INSTRUCTIONS_PER_CHECK, spend_check, &checks_left);
    int code = ifp_database_integer(reader->database, "SELECT count(*) FROM sqlite_master", &count);
    sqlite3_progress_handler(reader->database, 0, NULL, NULL);
    if (checks_left < 0 || count > MAX_DEFINITIONS)
        return ifp_fail(reader->err, IFP_ERR_LIMIT,
                        "%s: more tables, indexes, views and triggers than the limit of %d",
                        reader->path, MAX_DEFINITIONS);
    if (code != SQLITE_OK &&
        strstr(sqlite3_errmsg(reader->database), sqlite3_errstr(SQLITE_TOOBIG)))
        return ifp_fail(reader->err, IFP_ERR_LIMIT,
                        "%s: the SQL of a table or a view is longer than the limit of %d bytes",
                        reader->path, MAX_SQL_BYTES);
    return ifp_reader_check(reader, code);
}

static ifp_status read_profile(profile_reader *reader, ifp_row_kind last)
{
    IFP_TRY(open_profile(reader));
    IFP_TRY(check_header(reader));
    IFP_TRY(load_definitions(reader));
    /* A sound file takes a few instructions a byte; the rest allows for one that is growing. */
    int64_t checks_left = (reader->file_bytes + 1000000) * 30 / INSTRUCTIONS_PER_CHECK;
    sqlite3_progress_handler(reader->database, INSTRUCTIONS_PER_CHECK, spend_check, &checks_left);
    ifp_status status = reader->reads_history ? ifp_reader_read_buckets(reader) : IFP_OK;
    for (int kind = 0; kind <= (int)last && status == IFP_OK; kind++)
        status = ifp_reader_count_rows(reader, (ifp_row_kind)kind);
    for (int kind = 0; kind <= (int)last && status == IFP_OK; kind++)
        status = ifp_reader_read_table(reader, (ifp_row_kind)kind);
    if (status == IFP_OK)
        status = ifp_reader_read_gains(reader);
    sqlite3_progress_handler(reader->database, 0, NULL, NULL);
    if (status == IFP_OK && reader->latest_s > 0) /* first, as kernels' kinds are filled in below */
        status = ifp_window_cut(reader->profile, reader->since_s, INFINITY, true, reader->err);
    return status == IFP_OK ? ifp_profile_upgrade(reader->profile, reader->err) : status;
}

static bool has_changed(const char *path, const struct stat *before)
{
    struct stat now;
    return stat(path, &now) != 0 || now.st_size != before->st_size ||
           memcmp(&now.st_mtim, &before->st_mtim, sizeof now.st_mtim) != 0;
}

/* Sets *torn if a writer may have committed meanwhile. */
static ifp_status load_once(profile_reader *reader, ifp_row_kind last, bool *torn,
                            ifp_profile **out)
{
    const char *path = reader->path;
    ifp_error *err = reader->err;
    struct stat info;
    if (stat(path, &info) != 0)
        return ifp_fail_errno(err, IFP_ERR_NOT_FOUND, "%s: cannot open", path);
    if (!S_ISREG(info.st_mode))
        return ifp_fail(err, IFP_ERR_FORMAT, "%s: is %s, not a profile", path,
                        S_ISDIR(info.st_mode) ? "a folder" : "a pipe or a device");
    if (info.st_size > MAX_FILE_BYTES)
        return ifp_fail(err, IFP_ERR_LIMIT, "%s: larger than the limit of %s for a profile", path,
                        ifp_format_bytes(MAX_FILE_BYTES).text);

    reader->file_bytes = info.st_size;
    reader->profile = calloc(1, sizeof(ifp_profile));
    if (!reader->profile)
        return ifp_fail_memory(err);
    bool has_writer = ifp_lock_is_held(path); /* first, or one that just finished would seem dead */
    ifp_status status = read_profile(reader, last);
    *torn = has_writer && reader->database && !ifp_database_locks(reader->database) &&
            has_changed(path, &info);
    if (*torn)
        status = ifp_fail(err, IFP_ERR_IO,
                          "%s: changes faster than it can be read, on a file system without locks; "
                          "try again when the recording has ended",
                          path);
    sqlite3_close(reader->database);
    reader->profile->is_recording = has_writer && reader->profile->run.complete != 1;
    if (status == IFP_OK)
        *out = reader->profile;
    else
        ifp_profile_free(reader->profile);
    return status;
}

static ifp_status load(profile_reader *reader, ifp_row_kind last, ifp_profile **out)
{
    const profile_reader fresh = *reader;
    for (int reads = 1;; reads++) {
        bool torn = false;
        ifp_status status = load_once(reader, last, &torn, out);
        if (!torn || reads == READS_WITHOUT_LOCKS)
            return status;
        *reader = fresh;
    }
}

ifp_status ifp_profile_load_until(const char *path, ifp_row_kind last, ifp_profile **out,
                                  ifp_error *err)
{
    return load(&(profile_reader){.path = path, .err = err, .most_spans = SIZE_MAX}, last, out);
}

ifp_status ifp_profile_load_part(const char *path, size_t most_spans, ifp_profile **out,
                                 size_t *unread_spans, ifp_error *err)
{
    profile_reader reader = {.path = path, .err = err, .most_spans = most_spans};
    IFP_TRY(load(&reader, IFP_ROW_KIND_COUNT - 1, out));
    *unread_spans = reader.unread_spans;
    return IFP_OK;
}

ifp_status ifp_profile_load_latest(const char *path, double seconds, ifp_profile **out,
                                   ifp_error *err)
{
    profile_reader reader = {.path = path,
                             .err = err,
                             .most_spans = SIZE_MAX,
                             .reads_history = true,
                             .latest_s = seconds};
    return load(&reader, IFP_ROW_KIND_COUNT - 1, out);
}

ifp_status ifp_profile_load(const char *path, ifp_profile **out, ifp_error *err)
{
    return ifp_profile_load_latest(path, 0, out, err);
}

void ifp_profile_free(ifp_profile *profile)
{
    if (profile)
        ifp_arena_release(&profile->memory);
    free(profile);
}
