#include "schema.h"

#define FEW_ROWS 2000000
#define MANY_ROWS 16000000
#define MAX_RATE 1000000000000000000
#define MAX_INDEX 65535 /* of what a reader may use to index an array */

/* A column has the name of its field, and a table that of its array in ifp_profile. */
#define FIELD(row, field) .name = #field, .offset = offsetof(row, field)
#define TABLE(field, row, list)                                                                    \
    .name = #field, .offset = offsetof(ifp_profile, field), .row_bytes = sizeof(row),              \
    .columns = (list), .column_count = IFP_COUNT(list)

static const schema_column run_columns[] = {
    {FIELD(ifp_run_row, version), .type = COLUMN_TEXT},
    {FIELD(ifp_run_row, command), .type = COLUMN_TEXT},
    {FIELD(ifp_run_row, launcher), .type = COLUMN_TEXT},
    {FIELD(ifp_run_row, directory), .type = COLUMN_TEXT},
    {FIELD(ifp_run_row, started_at), .type = COLUMN_TEXT},
    {FIELD(ifp_run_row, wall_s), .type = COLUMN_REAL},
    {FIELD(ifp_run_row, exit_code), .type = COLUMN_INTEGER},
    {FIELD(ifp_run_row, complete), .type = COLUMN_INTEGER, .maximum = 1},
    {FIELD(ifp_run_row, collector), .type = COLUMN_TEXT},
    {FIELD(ifp_run_row, collector_note), .type = COLUMN_TEXT},
    {FIELD(ifp_run_row, lost_events), .type = COLUMN_INTEGER},
    {FIELD(ifp_run_row, origin_ns), .type = COLUMN_INTEGER},
};

static const schema_column node_columns[] = {
    {FIELD(ifp_node_row, id), .type = COLUMN_ID, .key = true},
    {FIELD(ifp_node_row, host), .type = COLUMN_TEXT},
    {FIELD(ifp_node_row, system), .type = COLUMN_TEXT, .join = JOIN_FIRST},
    {FIELD(ifp_node_row, cpu_model), .type = COLUMN_TEXT, .join = JOIN_FIRST},
    {FIELD(ifp_node_row, topology_xml), .type = COLUMN_TEXT, .join = JOIN_FIRST},
    {FIELD(ifp_node_row, allowed_cpus), .type = COLUMN_TEXT, .join = JOIN_CPUS},
    {FIELD(ifp_node_row, cpu_quota), .type = COLUMN_REAL, .join = JOIN_MOST},
    {FIELD(ifp_node_row, memory_bytes), .type = COLUMN_INTEGER, .join = JOIN_FIRST},
    {FIELD(ifp_node_row, vector_bits), .type = COLUMN_INTEGER, .join = JOIN_FIRST},
};

static const schema_column process_columns[] = {
    {FIELD(ifp_process_row, id), .type = COLUMN_ID, .key = true},
    {FIELD(ifp_process_row, node), .type = COLUMN_REFERENCE, .target = IFP_ROW_NODE},
    {FIELD(ifp_process_row, pid), .type = COLUMN_INTEGER},
    {FIELD(ifp_process_row, parent_pid), .type = COLUMN_INTEGER},
    {FIELD(ifp_process_row, name), .type = COLUMN_TEXT},
    {FIELD(ifp_process_row, command), .type = COLUMN_TEXT},
    {FIELD(ifp_process_row, start_s), .type = COLUMN_REAL, .moment = true},
    {FIELD(ifp_process_row, end_s), .type = COLUMN_REAL, .moment = true},
    {FIELD(ifp_process_row, rank), .type = COLUMN_INTEGER, .rank_number = true},
};

static const schema_column rank_columns[] = {
    {FIELD(ifp_rank_row, id), .type = COLUMN_ID, .key = true},
    {FIELD(ifp_rank_row, rank), .type = COLUMN_INTEGER, .required = true, .maximum = FEW_ROWS,
     .rank_number = true},
    {FIELD(ifp_rank_row, rank_count), .type = COLUMN_INTEGER, .maximum = FEW_ROWS},
    {FIELD(ifp_rank_row, node), .type = COLUMN_REFERENCE, .target = IFP_ROW_NODE},
    {FIELD(ifp_rank_row, process), .type = COLUMN_REFERENCE, .target = IFP_ROW_PROCESS},
    {FIELD(ifp_rank_row, start_s), .type = COLUMN_REAL, .moment = true},
    {FIELD(ifp_rank_row, wall_s), .type = COLUMN_REAL},
    {FIELD(ifp_rank_row, exit_code), .type = COLUMN_INTEGER},
    {FIELD(ifp_rank_row, complete), .type = COLUMN_INTEGER, .maximum = 1},
    {FIELD(ifp_rank_row, clock), .type = COLUMN_TEXT},
    {FIELD(ifp_rank_row, clock_offset_s), .type = COLUMN_REAL, .is_signed = true},
    {FIELD(ifp_rank_row, clock_error_s), .type = COLUMN_REAL},
    {FIELD(ifp_rank_row, allowed_cpus), .type = COLUMN_TEXT},
    {FIELD(ifp_rank_row, job), .type = COLUMN_TEXT},
};

static const schema_column setting_columns[] = {
    {FIELD(ifp_setting_row, process), .type = COLUMN_REFERENCE, .target = IFP_ROW_PROCESS,
     .key = true},
    {FIELD(ifp_setting_row, scope), .type = COLUMN_TEXT, .key = true},
    {FIELD(ifp_setting_row, key), .type = COLUMN_TEXT, .key = true},
    {FIELD(ifp_setting_row, value), .type = COLUMN_TEXT},
};

static const schema_column thread_columns[] = {
    {FIELD(ifp_thread_row, id), .type = COLUMN_ID, .key = true},
    {FIELD(ifp_thread_row, process), .type = COLUMN_REFERENCE, .target = IFP_ROW_PROCESS},
    {FIELD(ifp_thread_row, tid), .type = COLUMN_INTEGER},
    {FIELD(ifp_thread_row, name), .type = COLUMN_TEXT},
    {FIELD(ifp_thread_row, start_s), .type = COLUMN_REAL, .moment = true},
    {FIELD(ifp_thread_row, end_s), .type = COLUMN_REAL, .moment = true},
    {FIELD(ifp_thread_row, cpu_s), .type = COLUMN_REAL},
    {FIELD(ifp_thread_row, runqueue_s), .type = COLUMN_REAL},
    {FIELD(ifp_thread_row, max_same_cpu_s), .type = COLUMN_REAL},
    {FIELD(ifp_thread_row, migrations), .type = COLUMN_INTEGER},
    {FIELD(ifp_thread_row, preemptions), .type = COLUMN_INTEGER},
    {FIELD(ifp_thread_row, allowed_cpus), .type = COLUMN_TEXT},
};

static const schema_column thread_cpu_columns[] = {
    {FIELD(ifp_thread_cpu_row, thread), .type = COLUMN_REFERENCE, .target = IFP_ROW_THREAD,
     .key = true},
    {FIELD(ifp_thread_cpu_row, cpu), .type = COLUMN_INTEGER, .key = true, .maximum = MAX_INDEX},
    {FIELD(ifp_thread_cpu_row, time_s), .type = COLUMN_REAL},
};

static const schema_column worker_columns[] = {
    {FIELD(ifp_worker_row, thread), .type = COLUMN_REFERENCE, .target = IFP_ROW_THREAD,
     .key = true},
    {FIELD(ifp_worker_row, member), .type = COLUMN_INTEGER, .required = true, .maximum = MAX_INDEX},
    {FIELD(ifp_worker_row, requested_cpus), .type = COLUMN_TEXT},
    {FIELD(ifp_worker_row, replica), .type = COLUMN_INTEGER, .maximum = MAX_INDEX},
};

static const schema_column phase_columns[] = {
    {FIELD(ifp_phase_row, id), .type = COLUMN_ID, .key = true},
    {FIELD(ifp_phase_row, process), .type = COLUMN_REFERENCE, .target = IFP_ROW_PROCESS},
    {FIELD(ifp_phase_row, name), .type = COLUMN_TEXT, .required = true},
    {FIELD(ifp_phase_row, start_s), .type = COLUMN_REAL, .moment = true},
    {FIELD(ifp_phase_row, time_s), .type = COLUMN_REAL},
    {FIELD(ifp_phase_row, tokens), .type = COLUMN_INTEGER},
    {FIELD(ifp_phase_row, passes), .type = COLUMN_INTEGER},
    {FIELD(ifp_phase_row, section), .type = COLUMN_TEXT},
    {FIELD(ifp_phase_row, replica), .type = COLUMN_INTEGER, .maximum = MAX_INDEX},
};

static const schema_column kernel_columns[] = {
    {FIELD(ifp_kernel_row, phase), .type = COLUMN_REFERENCE, .target = IFP_ROW_PHASE, .key = true},
    {FIELD(ifp_kernel_row, thread), .type = COLUMN_REFERENCE, .target = IFP_ROW_THREAD,
     .key = true},
    {FIELD(ifp_kernel_row, kernel), .type = COLUMN_TEXT, .key = true},
    {FIELD(ifp_kernel_row, layer), .type = COLUMN_LAYER, .key = true, .maximum = MAX_INDEX},
    {FIELD(ifp_kernel_row, serial), .type = COLUMN_INTEGER, .maximum = 1},
    {FIELD(ifp_kernel_row, calls), .type = COLUMN_INTEGER},
    {FIELD(ifp_kernel_row, work_s), .type = COLUMN_REAL},
    {FIELD(ifp_kernel_row, wait_s), .type = COLUMN_REAL},
    {FIELD(ifp_kernel_row, spin_s), .type = COLUMN_REAL},
    {FIELD(ifp_kernel_row, longest_s), .type = COLUMN_REAL},
    {FIELD(ifp_kernel_row, last_arrivals), .type = COLUMN_INTEGER},
    {FIELD(ifp_kernel_row, bytes), .type = COLUMN_INTEGER},
    {FIELD(ifp_kernel_row, ops), .type = COLUMN_INTEGER},
};

static const schema_column pass_columns[] = {
    {FIELD(ifp_pass_row, phase), .type = COLUMN_REFERENCE, .target = IFP_ROW_PHASE, .key = true},
    {FIELD(ifp_pass_row, number), .type = COLUMN_INTEGER, .key = true},
    {FIELD(ifp_pass_row, tokens), .type = COLUMN_INTEGER},
    {FIELD(ifp_pass_row, start_s), .type = COLUMN_REAL, .moment = true},
    {FIELD(ifp_pass_row, time_s), .type = COLUMN_REAL},
    {FIELD(ifp_pass_row, work_s), .type = COLUMN_REAL},
    {FIELD(ifp_pass_row, wait_s), .type = COLUMN_REAL},
};

static const schema_column latency_columns[] = {
    {FIELD(ifp_latency_row, phase), .type = COLUMN_REFERENCE, .target = IFP_ROW_PHASE, .key = true},
    {FIELD(ifp_latency_row, low_s), .type = COLUMN_REAL, .key = true},
    {FIELD(ifp_latency_row, high_s), .type = COLUMN_REAL, .required = true},
    {FIELD(ifp_latency_row, passes), .type = COLUMN_INTEGER, .required = true},
};

static const schema_column span_columns[] = {
    {FIELD(ifp_span_row, phase), .type = COLUMN_REFERENCE, .target = IFP_ROW_PHASE},
    {FIELD(ifp_span_row, thread), .type = COLUMN_REFERENCE, .target = IFP_ROW_THREAD},
    {FIELD(ifp_span_row, pass), .type = COLUMN_INTEGER},
    {FIELD(ifp_span_row, kernel), .type = COLUMN_TEXT, .required = true},
    {FIELD(ifp_span_row, layer), .type = COLUMN_LAYER, .maximum = MAX_INDEX},
    {FIELD(ifp_span_row, start_s), .type = COLUMN_REAL, .required = true, .moment = true},
    {FIELD(ifp_span_row, work_s), .type = COLUMN_REAL},
    {FIELD(ifp_span_row, wait_s), .type = COLUMN_REAL},
    {FIELD(ifp_span_row, bytes), .type = COLUMN_INTEGER},
    {FIELD(ifp_span_row, ops), .type = COLUMN_INTEGER},
};

static const schema_column omission_columns[] = {
    {FIELD(ifp_omission_row, process), .type = COLUMN_REFERENCE, .target = IFP_ROW_PROCESS,
     .key = true},
    {FIELD(ifp_omission_row, subject), .type = COLUMN_TEXT, .key = true},
    {FIELD(ifp_omission_row, kept), .type = COLUMN_INTEGER},
    {FIELD(ifp_omission_row, dropped), .type = COLUMN_INTEGER},
    {FIELD(ifp_omission_row, rule), .type = COLUMN_TEXT},
};

static const schema_column slice_columns[] = {
    {FIELD(ifp_slice_row, thread), .type = COLUMN_REFERENCE, .target = IFP_ROW_THREAD, .key = true},
    {FIELD(ifp_slice_row, start_s), .type = COLUMN_REAL, .key = true, .moment = true},
    {FIELD(ifp_slice_row, end_s), .type = COLUMN_REAL, .required = true, .moment = true},
    {FIELD(ifp_slice_row, cpu), .type = COLUMN_INTEGER, .maximum = MAX_INDEX},
    {FIELD(ifp_slice_row, cpu_s), .type = COLUMN_REAL},
    {FIELD(ifp_slice_row, spin_s), .type = COLUMN_REAL},
    {FIELD(ifp_slice_row, runqueue_s), .type = COLUMN_REAL},
};

static const schema_column fault_columns[] = {
    {FIELD(ifp_fault_row, process), .type = COLUMN_REFERENCE, .target = IFP_ROW_PROCESS,
     .key = true},
    {FIELD(ifp_fault_row, start_s), .type = COLUMN_REAL, .key = true, .moment = true},
    {FIELD(ifp_fault_row, end_s), .type = COLUMN_REAL, .required = true, .moment = true},
    {FIELD(ifp_fault_row, major_faults), .type = COLUMN_INTEGER, .required = true},
    {FIELD(ifp_fault_row, swap_bytes), .type = COLUMN_INTEGER},
};

static const schema_column page_columns[] = {
    {FIELD(ifp_page_row, process), .type = COLUMN_REFERENCE, .target = IFP_ROW_PROCESS,
     .key = true},
    {FIELD(ifp_page_row, kind), .type = COLUMN_TEXT, .key = true},
    {FIELD(ifp_page_row, numa_node), .type = COLUMN_INTEGER, .key = true, .maximum = MAX_INDEX},
    {FIELD(ifp_page_row, sampled_pages), .type = COLUMN_INTEGER, .required = true},
    {FIELD(ifp_page_row, bytes), .type = COLUMN_INTEGER, .required = true},
    {FIELD(ifp_page_row, at_s), .type = COLUMN_REAL, .moment = true},
};

static const schema_column module_columns[] = {
    {FIELD(ifp_module_row, id), .type = COLUMN_ID, .key = true},
    {FIELD(ifp_module_row, path), .type = COLUMN_TEXT, .required = true},
    {FIELD(ifp_module_row, note), .type = COLUMN_TEXT, .join = JOIN_FIRST},
};

static const schema_column function_columns[] = {
    {FIELD(ifp_function_row, id), .type = COLUMN_ID, .key = true},
    {FIELD(ifp_function_row, module), .type = COLUMN_REFERENCE, .target = IFP_ROW_MODULE},
    {FIELD(ifp_function_row, name), .type = COLUMN_TEXT},
    {FIELD(ifp_function_row, address), .type = COLUMN_INTEGER},
    {FIELD(ifp_function_row, category), .type = COLUMN_TEXT, .required = true},
    {FIELD(ifp_function_row, file), .type = COLUMN_TEXT},
    {FIELD(ifp_function_row, line), .type = COLUMN_INTEGER},
};

static const schema_column site_columns[] = {
    {FIELD(ifp_site_row, id), .type = COLUMN_ID, .key = true},
    {FIELD(ifp_site_row, function), .type = COLUMN_REFERENCE, .target = IFP_ROW_FUNCTION},
    {FIELD(ifp_site_row, is_loop), .type = COLUMN_INTEGER, .maximum = 1},
    {FIELD(ifp_site_row, address), .type = COLUMN_INTEGER},
    {FIELD(ifp_site_row, end_address), .type = COLUMN_INTEGER},
    {FIELD(ifp_site_row, file), .type = COLUMN_TEXT},
    {FIELD(ifp_site_row, line), .type = COLUMN_INTEGER},
    {FIELD(ifp_site_row, vector_bits), .type = COLUMN_INTEGER, .maximum = MAX_INDEX},
    {FIELD(ifp_site_row, waiting), .type = COLUMN_INTEGER, .maximum = 1},
};

static const schema_column frame_columns[] = {
    {FIELD(ifp_frame_row, id), .type = COLUMN_ID, .key = true},
    {FIELD(ifp_frame_row, parent), .type = COLUMN_LINK, .target = IFP_ROW_FRAME},
    {FIELD(ifp_frame_row, function), .type = COLUMN_REFERENCE, .target = IFP_ROW_FUNCTION},
};

static const schema_column sample_columns[] = {
    {FIELD(ifp_sample_row, thread), .type = COLUMN_REFERENCE, .target = IFP_ROW_THREAD,
     .key = true},
    {FIELD(ifp_sample_row, site), .type = COLUMN_REFERENCE, .target = IFP_ROW_SITE, .key = true},
    {FIELD(ifp_sample_row, caller), .type = COLUMN_LINK, .target = IFP_ROW_FRAME, .key = true},
    {FIELD(ifp_sample_row, samples), .type = COLUMN_INTEGER, .required = true},
    {FIELD(ifp_sample_row, time_s), .type = COLUMN_REAL, .required = true},
};

static const schema_column speed_columns[] = {
    {FIELD(ifp_speed_row, id), .type = COLUMN_ID, .key = true},
    {FIELD(ifp_speed_row, phase), .type = COLUMN_TEXT, .required = true},
    {FIELD(ifp_speed_row, label), .type = COLUMN_TEXT},
    {FIELD(ifp_speed_row, source), .type = COLUMN_TEXT},
    {FIELD(ifp_speed_row, tokens), .type = COLUMN_INTEGER},
    {FIELD(ifp_speed_row, time_s), .type = COLUMN_REAL},
    {FIELD(ifp_speed_row, tokens_per_s), .type = COLUMN_REAL},
    {FIELD(ifp_speed_row, rank), .type = COLUMN_INTEGER, .rank_number = true},
};

static const schema_column event_columns[] = {
    {FIELD(ifp_event_row, id), .type = COLUMN_ID, .key = true},
    {FIELD(ifp_event_row, name), .type = COLUMN_TEXT, .required = true},
    {FIELD(ifp_event_row, count), .type = COLUMN_INTEGER, .join = JOIN_SUM},
    {FIELD(ifp_event_row, running_share), .type = COLUMN_REAL, .join = JOIN_LEAST},
    {FIELD(ifp_event_row, reason), .type = COLUMN_TEXT, .join = JOIN_FIRST},
    {FIELD(ifp_event_row, requested), .type = COLUMN_INTEGER, .maximum = 1, .join = JOIN_MOST},
};

static const schema_column thread_count_columns[] = {
    {FIELD(ifp_thread_count_row, thread), .type = COLUMN_REFERENCE, .target = IFP_ROW_THREAD,
     .key = true},
    {FIELD(ifp_thread_count_row, event), .type = COLUMN_REFERENCE, .target = IFP_ROW_EVENT,
     .key = true},
    {FIELD(ifp_thread_count_row, count), .type = COLUMN_INTEGER},
    {FIELD(ifp_thread_count_row, running_share), .type = COLUMN_REAL},
};

static const schema_column kernel_count_columns[] = {
    {FIELD(ifp_kernel_count_row, phase), .type = COLUMN_REFERENCE, .target = IFP_ROW_PHASE,
     .key = true},
    {FIELD(ifp_kernel_count_row, thread), .type = COLUMN_REFERENCE, .target = IFP_ROW_THREAD,
     .key = true},
    {FIELD(ifp_kernel_count_row, kernel), .type = COLUMN_TEXT, .key = true},
    {FIELD(ifp_kernel_count_row, event), .type = COLUMN_TEXT, .key = true},
    {FIELD(ifp_kernel_count_row, count), .type = COLUMN_INTEGER},
    {FIELD(ifp_kernel_count_row, running_share), .type = COLUMN_REAL},
};

static const schema_column cpu_metric_columns[] = {
    {FIELD(ifp_cpu_metric_row, id), .type = COLUMN_ID, .key = true},
    {FIELD(ifp_cpu_metric_row, group_name), .type = COLUMN_TEXT, .required = true},
    {FIELD(ifp_cpu_metric_row, name), .type = COLUMN_TEXT, .required = true},
    {FIELD(ifp_cpu_metric_row, counter), .type = COLUMN_TEXT},
    {FIELD(ifp_cpu_metric_row, cpu), .type = COLUMN_INTEGER, .required = true,
     .maximum = MAX_INDEX},
    {FIELD(ifp_cpu_metric_row, value), .type = COLUMN_TEXT},
    {FIELD(ifp_cpu_metric_row, rank), .type = COLUMN_INTEGER, .rank_number = true},
};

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

static const schema_column scale_run_columns[] = {
    {FIELD(ifp_scale_run_row, id), .type = COLUMN_ID, .key = true},
    {FIELD(ifp_scale_run_row, threads), .type = COLUMN_INTEGER, .required = true,
     .maximum = MAX_INDEX},
    {FIELD(ifp_scale_run_row, cpus), .type = COLUMN_TEXT},
    {FIELD(ifp_scale_run_row, wall_s), .type = COLUMN_REAL},
    {FIELD(ifp_scale_run_row, failure), .type = COLUMN_TEXT},
    {FIELD(ifp_scale_run_row, queued_share), .type = COLUMN_REAL},
};

static const schema_column scale_speed_columns[] = {
    {FIELD(ifp_scale_speed_row, id), .type = COLUMN_ID, .key = true},
    {FIELD(ifp_scale_speed_row, run), .type = COLUMN_REFERENCE, .target = IFP_ROW_SCALE_RUN},
    {FIELD(ifp_scale_speed_row, phase), .type = COLUMN_TEXT, .required = true},
    {FIELD(ifp_scale_speed_row, section), .type = COLUMN_TEXT},
    {FIELD(ifp_scale_speed_row, time_s), .type = COLUMN_REAL},
    {FIELD(ifp_scale_speed_row, useful_s), .type = COLUMN_REAL},
    {FIELD(ifp_scale_speed_row, longest_s), .type = COLUMN_REAL},
    {FIELD(ifp_scale_speed_row, threads), .type = COLUMN_INTEGER},
    {FIELD(ifp_scale_speed_row, sampled), .type = COLUMN_INTEGER, .maximum = 1},
};

static const schema_column scale_part_columns[] = {
    {FIELD(ifp_scale_part_row, speed), .type = COLUMN_REFERENCE, .target = IFP_ROW_SCALE_SPEED,
     .key = true},
    {FIELD(ifp_scale_part_row, name), .type = COLUMN_TEXT, .key = true},
    {FIELD(ifp_scale_part_row, time_s), .type = COLUMN_REAL},
    {FIELD(ifp_scale_part_row, wait_s), .type = COLUMN_REAL},
};

static const schema_column candidate_columns[] = {
    {FIELD(ifp_candidate_row, id), .type = COLUMN_ID, .key = true},
    {FIELD(ifp_candidate_row, name), .type = COLUMN_TEXT, .required = true},
    {FIELD(ifp_candidate_row, threads), .type = COLUMN_INTEGER},
    {FIELD(ifp_candidate_row, cpus), .type = COLUMN_TEXT},
    {FIELD(ifp_candidate_row, memory), .type = COLUMN_TEXT},
    {FIELD(ifp_candidate_row, numa_nodes), .type = COLUMN_TEXT},
    {FIELD(ifp_candidate_row, wait), .type = COLUMN_TEXT},
    {FIELD(ifp_candidate_row, state), .type = COLUMN_TEXT},
    {FIELD(ifp_candidate_row, reason), .type = COLUMN_TEXT},
    {FIELD(ifp_candidate_row, shell), .type = COLUMN_TEXT},
    {FIELD(ifp_candidate_row, llama), .type = COLUMN_TEXT},
    {FIELD(ifp_candidate_row, likwid_pin), .type = COLUMN_TEXT},
    {FIELD(ifp_candidate_row, srun), .type = COLUMN_TEXT},
    {FIELD(ifp_candidate_row, replicas), .type = COLUMN_INTEGER},
};

static const schema_column trial_columns[] = {
    {FIELD(ifp_trial_row, id), .type = COLUMN_ID, .key = true},
    {FIELD(ifp_trial_row, candidate), .type = COLUMN_REFERENCE, .target = IFP_ROW_CANDIDATE},
    {FIELD(ifp_trial_row, rival), .type = COLUMN_LINK, .target = IFP_ROW_CANDIDATE},
    {FIELD(ifp_trial_row, start_s), .type = COLUMN_REAL, .moment = true},
    {FIELD(ifp_trial_row, wall_s), .type = COLUMN_REAL},
    {FIELD(ifp_trial_row, outcome), .type = COLUMN_TEXT, .required = true},
    {FIELD(ifp_trial_row, reason), .type = COLUMN_TEXT},
    {FIELD(ifp_trial_row, score), .type = COLUMN_REAL, .maximum = INT64_MAX},
    {FIELD(ifp_trial_row, prefill_score), .type = COLUMN_REAL, .maximum = INT64_MAX},
    {FIELD(ifp_trial_row, placed), .type = COLUMN_INTEGER, .maximum = 1},
    {FIELD(ifp_trial_row, placement), .type = COLUMN_TEXT},
};

static const schema_column choice_columns[] = {
    {FIELD(ifp_choice_row, id), .type = COLUMN_ID, .key = true},
    {FIELD(ifp_choice_row, goal), .type = COLUMN_TEXT, .required = true},
    {FIELD(ifp_choice_row, lower_is_better), .type = COLUMN_INTEGER, .maximum = 1},
    {FIELD(ifp_choice_row, challenger), .type = COLUMN_LINK, .target = IFP_ROW_CANDIDATE},
    {FIELD(ifp_choice_row, best), .type = COLUMN_REFERENCE, .target = IFP_ROW_CANDIDATE},
    {FIELD(ifp_choice_row, verdict), .type = COLUMN_TEXT, .required = true},
    {FIELD(ifp_choice_row, pairs), .type = COLUMN_INTEGER},
    {FIELD(ifp_choice_row, cut_pairs), .type = COLUMN_INTEGER},
    {FIELD(ifp_choice_row, speedup), .type = COLUMN_REAL},
    {FIELD(ifp_choice_row, low), .type = COLUMN_REAL},
    {FIELD(ifp_choice_row, high), .type = COLUMN_REAL},
    {FIELD(ifp_choice_row, confidence), .type = COLUMN_REAL},
    {FIELD(ifp_choice_row, command), .type = COLUMN_TEXT},
};

#define FIGURE(prefix, place, field)                                                               \
    .name = #prefix #field,                                                                        \
    .offset = offsetof(ifp_coll_row, place) + offsetof(ifp_coll_figures, field)

static const schema_column coll_run_columns[] = {
    {FIELD(ifp_coll_run_row, id), .type = COLUMN_ID, .key = true},
    {FIELD(ifp_coll_run_row, source), .type = COLUMN_TEXT},
    {FIELD(ifp_coll_run_row, line), .type = COLUMN_INTEGER},
    {FIELD(ifp_coll_run_row, tool), .type = COLUMN_TEXT},
    {FIELD(ifp_coll_run_row, label), .type = COLUMN_TEXT},
    {FIELD(ifp_coll_run_row, collective), .type = COLUMN_TEXT},
    {FIELD(ifp_coll_run_row, ranks), .type = COLUMN_INTEGER},
    {FIELD(ifp_coll_run_row, nodes), .type = COLUMN_INTEGER},
    {FIELD(ifp_coll_run_row, device), .type = COLUMN_TEXT},
    {FIELD(ifp_coll_run_row, library), .type = COLUMN_TEXT},
    {FIELD(ifp_coll_run_row, algorithm), .type = COLUMN_TEXT},
    {FIELD(ifp_coll_run_row, timing), .type = COLUMN_TEXT},
    {FIELD(ifp_coll_run_row, iterations), .type = COLUMN_INTEGER},
    {FIELD(ifp_coll_run_row, complete), .type = COLUMN_INTEGER, .maximum = 1},
    {FIELD(ifp_coll_run_row, missing), .type = COLUMN_TEXT},
    {FIELD(ifp_coll_run_row, failure), .type = COLUMN_TEXT},
    {FIELD(ifp_coll_run_row, avg_busbw_gb_s), .type = COLUMN_REAL},
    {FIELD(ifp_coll_run_row, out_of_bounds), .type = COLUMN_INTEGER},
    {FIELD(ifp_coll_run_row, inferred), .type = COLUMN_TEXT},
    {FIELD(ifp_coll_run_row, conflict), .type = COLUMN_TEXT},
    {FIELD(ifp_coll_run_row, separate_runs), .type = COLUMN_TEXT},
};

static const schema_column coll_row_columns[] = {
    {FIELD(ifp_coll_row, id), .type = COLUMN_ID, .key = true},
    {FIELD(ifp_coll_row, run), .type = COLUMN_REFERENCE, .target = IFP_ROW_COLL_RUN},
    {FIELD(ifp_coll_row, line), .type = COLUMN_INTEGER},
    {FIELD(ifp_coll_row, size_bytes), .type = COLUMN_INTEGER, .required = true},
    {FIELD(ifp_coll_row, count), .type = COLUMN_INTEGER},
    {FIELD(ifp_coll_row, type), .type = COLUMN_TEXT},
    {FIELD(ifp_coll_row, redop), .type = COLUMN_TEXT},
    {FIELD(ifp_coll_row, root), .type = COLUMN_INTEGER},
    {FIGURE(out_, out_of_place, time_s), .type = COLUMN_REAL},
    {FIGURE(out_, out_of_place, algbw_gb_s), .type = COLUMN_REAL},
    {FIGURE(out_, out_of_place, busbw_gb_s), .type = COLUMN_REAL},
    {FIGURE(out_, out_of_place, wrong), .type = COLUMN_INTEGER},
    {FIGURE(out_, out_of_place, error), .type = COLUMN_REAL, .maximum = MAX_RATE},
    {FIGURE(out_, out_of_place, min_s), .type = COLUMN_REAL},
    {FIGURE(out_, out_of_place, max_s), .type = COLUMN_REAL},
    {FIGURE(in_, in_place, time_s), .type = COLUMN_REAL},
    {FIGURE(in_, in_place, algbw_gb_s), .type = COLUMN_REAL},
    {FIGURE(in_, in_place, busbw_gb_s), .type = COLUMN_REAL},
    {FIGURE(in_, in_place, wrong), .type = COLUMN_INTEGER},
    {FIGURE(in_, in_place, error), .type = COLUMN_REAL, .maximum = MAX_RATE},
    {FIGURE(in_, in_place, min_s), .type = COLUMN_REAL},
    {FIGURE(in_, in_place, max_s), .type = COLUMN_REAL},
};

static const schema_column coll_note_columns[] = {
    {FIELD(ifp_coll_note_row, id), .type = COLUMN_ID, .key = true},
    {FIELD(ifp_coll_note_row, run), .type = COLUMN_REFERENCE, .target = IFP_ROW_COLL_RUN},
    {FIELD(ifp_coll_note_row, line), .type = COLUMN_INTEGER},
    {FIELD(ifp_coll_note_row, reason), .type = COLUMN_TEXT, .required = true},
};

static const schema_column coll_rank_columns[] = {
    {FIELD(ifp_coll_rank_row, coll_row), .type = COLUMN_REFERENCE, .target = IFP_ROW_COLL,
     .key = true},
    {FIELD(ifp_coll_rank_row, in_place), .type = COLUMN_INTEGER, .maximum = 1, .key = true},
    {FIELD(ifp_coll_rank_row, rank), .type = COLUMN_INTEGER, .key = true},
    {FIELD(ifp_coll_rank_row, host), .type = COLUMN_TEXT},
    {FIELD(ifp_coll_rank_row, time_s), .type = COLUMN_REAL},
    {FIELD(ifp_coll_rank_row, wrong), .type = COLUMN_INTEGER},
    {FIELD(ifp_coll_rank_row, samples), .type = COLUMN_INTEGER},
    {FIELD(ifp_coll_rank_row, min_s), .type = COLUMN_REAL},
    {FIELD(ifp_coll_rank_row, p50_s), .type = COLUMN_REAL},
    {FIELD(ifp_coll_rank_row, p90_s), .type = COLUMN_REAL},
    {FIELD(ifp_coll_rank_row, p99_s), .type = COLUMN_REAL},
    {FIELD(ifp_coll_rank_row, max_s), .type = COLUMN_REAL},
};

static const schema_column coll_pair_columns[] = {
    {FIELD(ifp_coll_pair_row, run), .type = COLUMN_REFERENCE, .target = IFP_ROW_COLL_RUN,
     .key = true},
    {FIELD(ifp_coll_pair_row, first), .type = COLUMN_INTEGER, .key = true},
    {FIELD(ifp_coll_pair_row, second), .type = COLUMN_INTEGER, .key = true},
    {FIELD(ifp_coll_pair_row, first_host), .type = COLUMN_TEXT, .required = true},
    {FIELD(ifp_coll_pair_row, second_host), .type = COLUMN_TEXT, .required = true},
    {FIELD(ifp_coll_pair_row, ranks), .type = COLUMN_INTEGER},
    {FIELD(ifp_coll_pair_row, size_bytes), .type = COLUMN_INTEGER, .required = true},
    {FIELD(ifp_coll_pair_row, time_s), .type = COLUMN_REAL, .required = true},
    {FIELD(ifp_coll_pair_row, busbw_gb_s), .type = COLUMN_REAL, .required = true},
    {FIELD(ifp_coll_pair_row, wrong), .type = COLUMN_INTEGER},
};

static const schema_column coll_model_columns[] = {
    {FIELD(ifp_coll_model_row, id), .type = COLUMN_ID, .key = true},
    {FIELD(ifp_coll_model_row, name), .type = COLUMN_TEXT},
    {FIELD(ifp_coll_model_row, layers), .type = COLUMN_INTEGER, .required = true},
    {FIELD(ifp_coll_model_row, width), .type = COLUMN_INTEGER, .required = true},
    {FIELD(ifp_coll_model_row, heads), .type = COLUMN_INTEGER},
};

const schema_table ifp_schema[IFP_ROW_KIND_COUNT] = {
    [IFP_ROW_RUN] = {TABLE(run, ifp_run_row, run_columns), .max_rows = 1, .order = "rowid"},
    [IFP_ROW_NODE] = {TABLE(nodes, ifp_node_row, node_columns), .max_rows = FEW_ROWS,
                      .rows = ROWS_SHARED},
    [IFP_ROW_PROCESS] = {TABLE(processes, ifp_process_row, process_columns), .max_rows = FEW_ROWS},
    [IFP_ROW_RANK] = {TABLE(ranks, ifp_rank_row, rank_columns), .max_rows = FEW_ROWS},
    [IFP_ROW_SETTING] = {TABLE(settings, ifp_setting_row, setting_columns), .max_rows = MANY_ROWS,
                         .order = "process, rowid"},
    [IFP_ROW_THREAD] = {TABLE(threads, ifp_thread_row, thread_columns), .max_rows = FEW_ROWS},
    [IFP_ROW_THREAD_CPU] = {TABLE(thread_cpus, ifp_thread_cpu_row, thread_cpu_columns),
                            .max_rows = MANY_ROWS},
    [IFP_ROW_WORKER] = {TABLE(workers, ifp_worker_row, worker_columns), .max_rows = FEW_ROWS},
    [IFP_ROW_PHASE] = {TABLE(phases, ifp_phase_row, phase_columns), .max_rows = FEW_ROWS},
    [IFP_ROW_KERNEL] = {TABLE(kernels, ifp_kernel_row, kernel_columns), .max_rows = MANY_ROWS},
    [IFP_ROW_PASS] = {TABLE(passes, ifp_pass_row, pass_columns), .max_rows = MANY_ROWS},
    [IFP_ROW_LATENCY] = {TABLE(latencies, ifp_latency_row, latency_columns), .max_rows = MANY_ROWS},
    [IFP_ROW_SPAN] = {TABLE(spans, ifp_span_row, span_columns), .max_rows = MANY_ROWS,
                      .order = "phase, thread, start_s, rowid"},
    [IFP_ROW_OMISSION] = {TABLE(omissions, ifp_omission_row, omission_columns),
                          .max_rows = FEW_ROWS},
    [IFP_ROW_SLICE] = {TABLE(slices, ifp_slice_row, slice_columns), .max_rows = MANY_ROWS},
    [IFP_ROW_FAULT] = {TABLE(faults, ifp_fault_row, fault_columns), .max_rows = MANY_ROWS},
    [IFP_ROW_PAGE] = {TABLE(pages, ifp_page_row, page_columns), .max_rows = FEW_ROWS},
    [IFP_ROW_MODULE] = {TABLE(modules, ifp_module_row, module_columns), .max_rows = FEW_ROWS,
                        .rows = ROWS_SHARED},
    [IFP_ROW_FUNCTION] = {TABLE(functions, ifp_function_row, function_columns),
                          .max_rows = FEW_ROWS, .rows = ROWS_SHARED},
    [IFP_ROW_SITE] = {TABLE(sites, ifp_site_row, site_columns), .max_rows = FEW_ROWS,
                      .rows = ROWS_SHARED},
    [IFP_ROW_FRAME] = {TABLE(frames, ifp_frame_row, frame_columns), .max_rows = FEW_ROWS,
                       .rows = ROWS_SHARED},
    [IFP_ROW_SAMPLE] = {TABLE(samples, ifp_sample_row, sample_columns), .max_rows = MANY_ROWS},
    [IFP_ROW_SPEED] = {TABLE(speeds, ifp_speed_row, speed_columns), .max_rows = FEW_ROWS},
    [IFP_ROW_EVENT] = {TABLE(events, ifp_event_row, event_columns), .max_rows = FEW_ROWS,
                       .rows = ROWS_SHARED},
    [IFP_ROW_THREAD_COUNT] = {TABLE(thread_counts, ifp_thread_count_row, thread_count_columns),
                              .max_rows = MANY_ROWS},
    [IFP_ROW_KERNEL_COUNT] = {TABLE(kernel_counts, ifp_kernel_count_row, kernel_count_columns),
                              .max_rows = MANY_ROWS},
    [IFP_ROW_CPU_METRIC] = {TABLE(cpu_metrics, ifp_cpu_metric_row, cpu_metric_columns),
                            .max_rows = FEW_ROWS},
    [IFP_ROW_FACILITY] = {TABLE(facilities, ifp_facility_row, facility_columns),
                          .max_rows = FEW_ROWS, .rows = ROWS_SHARED},
    [IFP_ROW_CEILING] = {TABLE(ceilings, ifp_ceiling_row, ceiling_columns), .max_rows = FEW_ROWS,
                         .rows = ROWS_SHARED},
    [IFP_ROW_NODE_LOAD] = {TABLE(node_loads, ifp_node_load_row, node_load_columns),
                           .max_rows = FEW_ROWS, .rows = ROWS_SHARED},
    [IFP_ROW_CPU_LOAD] = {TABLE(cpu_loads, ifp_cpu_load_row, cpu_load_columns),
                          .max_rows = MANY_ROWS, .rows = ROWS_SHARED},
    [IFP_ROW_NEIGHBOUR] = {TABLE(neighbours, ifp_neighbour_row, neighbour_columns),
                           .max_rows = FEW_ROWS, .rows = ROWS_SHARED},
    [IFP_ROW_GPU] = {TABLE(gpus, ifp_gpu_row, gpu_columns), .max_rows = FEW_ROWS,
                     .rows = ROWS_SHARED},
    [IFP_ROW_GPU_SLICE] = {TABLE(gpu_slices, ifp_gpu_slice_row, gpu_slice_columns),
                           .max_rows = MANY_ROWS, .rows = ROWS_SHARED},
    [IFP_ROW_GPU_USER] = {TABLE(gpu_users, ifp_gpu_user_row, gpu_user_columns),
                          .max_rows = MANY_ROWS},
    [IFP_ROW_TRANSFER] = {TABLE(transfers, ifp_transfer_row, transfer_columns),
                          .max_rows = FEW_ROWS},
    [IFP_ROW_SCALE_RUN] = {TABLE(scale_runs, ifp_scale_run_row, scale_run_columns),
                           .max_rows = FEW_ROWS, .rows = ROWS_STUDY},
    [IFP_ROW_SCALE_SPEED] = {TABLE(scale_speeds, ifp_scale_speed_row, scale_speed_columns),
                             .max_rows = FEW_ROWS, .rows = ROWS_STUDY},
    [IFP_ROW_SCALE_PART] = {TABLE(scale_parts, ifp_scale_part_row, scale_part_columns),
                            .max_rows = MANY_ROWS, .rows = ROWS_STUDY},
    [IFP_ROW_CANDIDATE] = {TABLE(candidates, ifp_candidate_row, candidate_columns),
                           .max_rows = FEW_ROWS, .rows = ROWS_STUDY},
    [IFP_ROW_TRIAL] = {TABLE(trials, ifp_trial_row, trial_columns), .max_rows = FEW_ROWS,
                       .rows = ROWS_STUDY},
    [IFP_ROW_CHOICE] = {TABLE(choices, ifp_choice_row, choice_columns), .max_rows = FEW_ROWS,
                        .rows = ROWS_STUDY},
    [IFP_ROW_COLL_RUN] = {TABLE(coll_runs, ifp_coll_run_row, coll_run_columns),
                          .max_rows = FEW_ROWS, .rows = ROWS_STUDY},
    [IFP_ROW_COLL] = {TABLE(coll_rows, ifp_coll_row, coll_row_columns), .max_rows = FEW_ROWS,
                      .rows = ROWS_STUDY},
    [IFP_ROW_COLL_RANK] = {TABLE(coll_ranks, ifp_coll_rank_row, coll_rank_columns),
                           .max_rows = MANY_ROWS, .rows = ROWS_STUDY},
    [IFP_ROW_COLL_PAIR] = {TABLE(coll_pairs, ifp_coll_pair_row, coll_pair_columns),
                           .max_rows = MANY_ROWS, .rows = ROWS_STUDY},
    [IFP_ROW_COLL_MODEL] = {TABLE(coll_models, ifp_coll_model_row, coll_model_columns),
                            .max_rows = 1, .rows = ROWS_STUDY},
    [IFP_ROW_COLL_NOTE] = {TABLE(coll_notes, ifp_coll_note_row, coll_note_columns),
                           .max_rows = FEW_ROWS, .rows = ROWS_STUDY},
};

bool ifp_schema_allows_integer(const schema_column *column, int64_t value)
{
    int64_t minimum = column->type == COLUMN_LAYER || column->type == COLUMN_LINK ? IFP_UNKNOWN : 0;
    return value >= minimum && (column->maximum == 0 || value <= column->maximum);
}

bool ifp_schema_allows_real(const schema_column *column, double value)
{
    double maximum = column->maximum ? (double)column->maximum : IFP_PROFILE_MAX_SECONDS;
    return value >= (column->is_signed ? -maximum : 0) && value <= maximum;
}

void ifp_schema_key_list(const schema_table *table, const char *suffix, ifp_text *sql)
{
    const char *separator = "";
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].key) {
            ifp_text_printf(sql, "%s%s%s", separator, table->columns[i].name, suffix);
            separator = ", ";
        }
    }
}
