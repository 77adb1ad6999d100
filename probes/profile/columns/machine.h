/* The columns of the rows in profile_machine.h. Only schema.c includes this. */
#ifndef PROBES_PROFILE_COLUMNS_MACHINE_H
#define PROBES_PROFILE_COLUMNS_MACHINE_H

#include "field.h"

static const schema_column facility_columns[] = {
    {FIELD(ifp_facility_row, id), .type = COLUMN_ID, .key = true},
    {FIELD(ifp_facility_row, name), .type = COLUMN_TEXT, .required = true},
    {FIELD(ifp_facility_row, available), .type = COLUMN_INTEGER, .maximum = 1},
    {FIELD(ifp_facility_row, detail), .type = COLUMN_TEXT},
    {FIELD(ifp_facility_row, remedy), .type = COLUMN_TEXT},
};

static const schema_column ceiling_columns[] = {
    {FIELD(ifp_ceiling_row, id), .type = COLUMN_ID, .key = true},
    {FIELD(ifp_ceiling_row, node), .type = COLUMN_REFERENCE, .target = IFP_ROW_NODE},
    {FIELD(ifp_ceiling_row, kind), .type = COLUMN_TEXT, .required = true},
    {FIELD(ifp_ceiling_row, level), .type = COLUMN_TEXT},
    {FIELD(ifp_ceiling_row, cpu_numa_node), .type = COLUMN_INTEGER, .maximum = MAX_INDEX},
    {FIELD(ifp_ceiling_row, memory_numa_node), .type = COLUMN_INTEGER, .maximum = MAX_INDEX},
    {FIELD(ifp_ceiling_row, threads), .type = COLUMN_INTEGER, .required = true,
     .maximum = MAX_INDEX},
    {FIELD(ifp_ceiling_row, cpus), .type = COLUMN_TEXT, .join = JOIN_FIRST},
    {FIELD(ifp_ceiling_row, isa), .type = COLUMN_TEXT},
    {FIELD(ifp_ceiling_row, value), .type = COLUMN_REAL, .required = true, .maximum = MAX_RATE,
     .join = JOIN_FIRST},
    {FIELD(ifp_ceiling_row, source), .type = COLUMN_TEXT, .required = true},
    {FIELD(ifp_ceiling_row, measured_at), .type = COLUMN_TEXT, .join = JOIN_FIRST},
    {FIELD(ifp_ceiling_row, note), .type = COLUMN_TEXT, .join = JOIN_FIRST},
};

static const schema_column node_load_columns[] = {
    {FIELD(ifp_node_load_row, node), .type = COLUMN_REFERENCE, .key = true, .target = IFP_ROW_NODE},
    {FIELD(ifp_node_load_row, time_s), .type = COLUMN_REAL, .join = JOIN_MOST},
    {FIELD(ifp_node_load_row, recorder_s), .type = COLUMN_REAL, .join = JOIN_SUM},
    {FIELD(ifp_node_load_row, periods), .type = COLUMN_INTEGER, .join = JOIN_MOST},
    {FIELD(ifp_node_load_row, throttled_periods), .type = COLUMN_INTEGER, .join = JOIN_MOST},
    {FIELD(ifp_node_load_row, throttled_s), .type = COLUMN_REAL, .join = JOIN_MOST},
};

static const schema_column cpu_load_columns[] = {
    {FIELD(ifp_cpu_load_row, node), .type = COLUMN_REFERENCE, .key = true, .target = IFP_ROW_NODE},
    {FIELD(ifp_cpu_load_row, cpu), .type = COLUMN_INTEGER, .key = true, .maximum = MAX_INDEX},
    {FIELD(ifp_cpu_load_row, busy_s), .type = COLUMN_REAL, .join = JOIN_MOST},
    {FIELD(ifp_cpu_load_row, steal_s), .type = COLUMN_REAL, .join = JOIN_MOST},
};

static const schema_column neighbour_columns[] = {
    {FIELD(ifp_neighbour_row, id), .type = COLUMN_ID, .key = true},
    {FIELD(ifp_neighbour_row, node), .type = COLUMN_REFERENCE, .target = IFP_ROW_NODE},
    {FIELD(ifp_neighbour_row, pid), .type = COLUMN_INTEGER},
    {FIELD(ifp_neighbour_row, name), .type = COLUMN_TEXT, .join = JOIN_FIRST},
    {FIELD(ifp_neighbour_row, load), .type = COLUMN_REAL, .join = JOIN_MOST},
    {FIELD(ifp_neighbour_row, cpu), .type = COLUMN_INTEGER, .maximum = MAX_INDEX,
     .join = JOIN_FIRST},
    {FIELD(ifp_neighbour_row, allowed_cpus), .type = COLUMN_TEXT, .join = JOIN_FIRST},
};

static const schema_column gpu_columns[] = {
    {FIELD(ifp_gpu_row, id), .type = COLUMN_ID, .key = true},
    {FIELD(ifp_gpu_row, node), .type = COLUMN_REFERENCE, .target = IFP_ROW_NODE},
    {FIELD(ifp_gpu_row, bus_id), .type = COLUMN_TEXT, .required = true},
    {FIELD(ifp_gpu_row, number), .type = COLUMN_INTEGER, .maximum = MAX_INDEX, .join = JOIN_FIRST},
    {FIELD(ifp_gpu_row, name), .type = COLUMN_TEXT, .join = JOIN_FIRST},
    {FIELD(ifp_gpu_row, numa_node), .type = COLUMN_INTEGER, .maximum = MAX_INDEX,
     .join = JOIN_FIRST},
    {FIELD(ifp_gpu_row, cpus), .type = COLUMN_TEXT, .join = JOIN_CPUS},
    {FIELD(ifp_gpu_row, memory_bytes), .type = COLUMN_INTEGER, .join = JOIN_FIRST},
    {FIELD(ifp_gpu_row, power_limit_w), .type = COLUMN_REAL, .join = JOIN_FIRST},
    {FIELD(ifp_gpu_row, users_known), .type = COLUMN_INTEGER, .maximum = 1, .join = JOIN_LEAST},
};

static const schema_column gpu_slice_columns[] = {
    {FIELD(ifp_gpu_slice_row, gpu), .type = COLUMN_REFERENCE, .target = IFP_ROW_GPU, .key = true},
    {FIELD(ifp_gpu_slice_row, start_s), .type = COLUMN_REAL, .key = true, .moment = true},
    {FIELD(ifp_gpu_slice_row, end_s), .type = COLUMN_REAL, .required = true, .moment = true,
     .join = JOIN_FIRST},
    {FIELD(ifp_gpu_slice_row, busy_pct), .type = COLUMN_REAL, .maximum = 100, .join = JOIN_FIRST},
    {FIELD(ifp_gpu_slice_row, memory_busy_pct), .type = COLUMN_REAL, .maximum = 100,
     .join = JOIN_FIRST},
    {FIELD(ifp_gpu_slice_row, used_bytes), .type = COLUMN_INTEGER, .join = JOIN_MOST},
    {FIELD(ifp_gpu_slice_row, power_w), .type = COLUMN_REAL, .join = JOIN_FIRST},
};

static const schema_column gpu_user_columns[] = {
    {FIELD(ifp_gpu_user_row, gpu), .type = COLUMN_REFERENCE, .target = IFP_ROW_GPU, .key = true},
    {FIELD(ifp_gpu_user_row, process), .type = COLUMN_REFERENCE, .target = IFP_ROW_PROCESS,
     .key = true},
    {FIELD(ifp_gpu_user_row, evidence), .type = COLUMN_TEXT, .required = true},
    {FIELD(ifp_gpu_user_row, used_bytes), .type = COLUMN_INTEGER},
};

static const schema_column transfer_columns[] = {
    {FIELD(ifp_transfer_row, id), .type = COLUMN_ID, .key = true},
    {FIELD(ifp_transfer_row, rank), .type = COLUMN_INTEGER, .required = true, .maximum = MAX_INDEX},
    {FIELD(ifp_transfer_row, purpose), .type = COLUMN_TEXT, .required = true},
    {FIELD(ifp_transfer_row, algorithm), .type = COLUMN_TEXT},
    {FIELD(ifp_transfer_row, start_s), .type = COLUMN_REAL, .moment = true},
    {FIELD(ifp_transfer_row, time_s), .type = COLUMN_REAL},
    {FIELD(ifp_transfer_row, bytes_sent), .type = COLUMN_INTEGER},
    {FIELD(ifp_transfer_row, bytes_received), .type = COLUMN_INTEGER},
    {FIELD(ifp_transfer_row, messages), .type = COLUMN_INTEGER},
};

#endif
