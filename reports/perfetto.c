/* Chrome's trace event format, which Perfetto opens. An event a line, so that it streams. */
#include "cell.h"
#include "json.h"

#include <math.h>
#include <string.h>

static double number_at(const ifp_table *trace, size_t row, const char *key)
{
    return ifp_cell_number(ifp_table_cell(trace, row, key));
}

/** The known numbers in the columns after "time_s". */
static json_t *arguments_json(ifp_page *page, const ifp_table *trace, size_t row)
{
    json_t *arguments = json_object();
    for (int i = ifp_table_column(trace, "time_s") + 1; i < (int)trace->column_count; i++) {
        const ifp_cell *cell = &trace->rows[row].cells[i];
        if (!isnan(ifp_cell_number(cell)))
            page->out.failed |= json_object_set_new(arguments, trace->columns[i].key,
                                                    ifp_cell_json(page, cell)) != 0;
    }
    return arguments;
}

static json_t *event_json(ifp_page *page, const ifp_table *trace, size_t row)
{
    const char *kind = ifp_cell_raw_text(trace, row, "kind");
    json_t *name = ifp_string_json(ifp_cell_raw_text(trace, row, "name"));
    json_int_t pid = (json_int_t)number_at(trace, row, "pid");
    json_int_t tid = (json_int_t)number_at(trace, row, "tid");
    bool process = strcmp(kind, IFP_TRACE_PROCESS) == 0;
    if (process || strcmp(kind, IFP_TRACE_TRACK) == 0)
        return json_pack("{s:s, s:s, s:I, s:I, s:{s:o}}", "ph", "M", "name",
                         process ? "process_name" : "thread_name", "pid", pid, "tid", tid, "args",
                         "name", name);
    /* Both ends go to whole nanoseconds, so that neighbours never overlap by a rounding. */
    double start_s = number_at(trace, row, "start_s");
    double start_ns = round(start_s * 1e9);
    double end_ns = round((start_s + number_at(trace, row, "time_s")) * 1e9);
    return json_pack("{s:s, s:s, s:o, s:I, s:I, s:f, s:f, s:o}", "ph", "X", "cat", kind, "name",
                     name, "pid", pid, "tid", tid, "ts", start_ns / 1e3, "dur",
                     (end_ns - start_ns) / 1e3, "args", arguments_json(page, trace, row));
}

void ifp_write_perfetto(ifp_page *page)
{
    const ifp_table *trace = page->analysis->trace;
    ifp_text_puts(&page->out, "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[");
    for (size_t row = 0; row < trace->row_count; row++) {
        ifp_text_puts(&page->out, row > 0 ? ",\n" : "\n");
        ifp_print_json(page, event_json(page, trace, row), JSON_COMPACT);
    }
    ifp_text_puts(&page->out, "\n]}\n");
}
