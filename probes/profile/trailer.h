/*
 * Keeps the file readable without its journal, at whatever moment its writer is killed. A commit
 * first appends a trailer with the pages that it is about to overwrite, in their new form; it then
 * overwrites them, and cuts the trailer off. A reader that finds a whole trailer prefers its pages.
 *
 *     the database | N pages | N page numbers, ascending | zeros | N | TRAILER_MAGIC
 *
 * Numbers are 32-bit little-endian, pages count from 0, and the trailer fills whole pages.
 */
#ifndef PROBES_PROFILE_TRAILER_H
#define PROBES_PROFILE_TRAILER_H

#include "database.h"

#define TRAILER_PAGE_BYTES 4096
#define TRAILER_MAGIC "\0ifp-commit"

/** Stands between SQLite and the file. It must stay in place until the database is closed. */
typedef struct {
    sqlite3_io_methods methods; /* first, so that the file leads back here */
    const sqlite3_io_methods *system;
    ifp_text numbers;
    ifp_text pages;            /* a writer's, held back until the commit */
    sqlite3_int64 start_bytes; /* a reader's: where the trailer begins */
    bool examined;             /* a reader has looked for it */
    bool failed;               /* a writer has, and SQLite is rolling back */
} ifp_trailer;

/** Call one of these right after opening. Each returns SQLite's code. */
int ifp_trailer_write_commits(ifp_trailer *trailer, sqlite3 *database);
int ifp_trailer_read_through(ifp_trailer *trailer, sqlite3 *database);

#endif
