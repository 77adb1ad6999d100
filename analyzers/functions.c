/* Time by function. It needs samples of the program counter, which profiles do not hold. */
#include "layout.h"

static const ifp_column columns[] = {
    {"name", "Function", IFP_UNIT_TEXT, IFP_COLUMN_CODE, "The function's symbol."},
    {"module", "Module", IFP_UNIT_TEXT, IFP_COLUMN_CODE, "The program or library that holds it."},
    {"category", "Category", IFP_UNIT_TEXT, 0, "The kind of code, such as OpenMP or math."},
    {"time_s", "Time", IFP_UNIT_SECONDS, 0, "CPU time in the function, over all threads."},
    {"vector_bits", "Vector width", IFP_UNIT_COUNT, 0, "In bits, of its hottest instructions."},
};

static const ifp_table_plan plan = {
    "functions",
    "Functions",
    "CPU time by function, the hottest first.",
    IFP_VOCABULARY(columns),
};

void ifp_add_functions(const ifp_study *study, ifp_layout *layout)
{
    ifp_draft draft = ifp_draft_begin(study->builder, &plan);
    draft.table.note = "The profile holds no samples, so time by function is unknown.";
    ifp_layout_export(layout, ifp_draft_finish(&draft));
}
