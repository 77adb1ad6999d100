/* rccl-tests' CSV report, also as a spreadsheet saves it again. */
#ifndef PROBES_COLLECTIVES_CSV_H
#define PROBES_COLLECTIVES_CSV_H

#include "records.h"

/** Start from {0}. */
typedef struct {
    char separator; /* NUL until a header is read */
    log_key keys[LOG_MAX_WORDS];
    size_t key_count;
    bool lacks_nodes;
} log_csv;

/** Whether the line was such a report's header or one of its records. */
bool ifp_log_read_csv(log_reader *reader, log_csv *csv, const char *line);

#endif
