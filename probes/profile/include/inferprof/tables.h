/*
 * The one list of a profile's tables, and of the recorder's probes that fill them. The row types,
 * ifp_profile, ifp_row_kind, the file's schema and docs/profile-tables.md are all made from it:
 *
 *     IFP_PROBE(ifp_paging_probe)
 *     IFP_TABLE(faults, IFP_ROW_FAULT, ifp_fault_row, "What a row is.", .max_rows = MANY_ROWS)
 *     IFP_REFERENCE(ifp_fault_row, process, IFP_ROW_PROCESS, "", .key = true)
 *     IFP_REAL(ifp_fault_row, end_s, "when it was read", .moment = true)
 *     IFP_TABLE_END
 *
 * The help is Markdown. What follows it sets fields of schema_table or schema_column (schema.h).
 * The key's columns come first, and a table comes after those that it refers to. The recorder calls
 * its probes in this order too. Adding a table or a nullable column keeps the format's version.
 *
 * This file has no guard. Define any of the six macros below that have empty defaults, and include
 * it: the list is expanded with them, and they are then undefined.
 */
#ifndef IFP_SUBJECT
#define IFP_SUBJECT(title, help)
#endif
#ifndef IFP_PROBE
#define IFP_PROBE(probe)
#endif
#ifndef IFP_BEGIN /* of a table; `holder` is its type in ifp_profile */
#define IFP_BEGIN(holder, name, kind, row, ...)
#endif
#ifndef IFP_MEMBER /* of the row's struct. Most are one column, but a nested struct is several */
#define IFP_MEMBER(type, field)
#endif
#ifndef IFP_MEMBER_COLUMN
#define IFP_MEMBER_COLUMN(row, member, column, column_type, ...)
#endif
#ifndef IFP_TABLE_END
#define IFP_TABLE_END
#endif

#define IFP_TABLE(name, kind, row, ...) IFP_BEGIN(IFP_ROWS(row), name, kind, row, __VA_ARGS__)
#define IFP_SINGLE_ROW(name, kind, row, ...) IFP_BEGIN(row, name, kind, row, __VA_ARGS__)
#define IFP_COLUMN(type, column_type, row, field, ...)                                             \
    IFP_MEMBER(type, field) IFP_MEMBER_COLUMN(row, field, #field, column_type, __VA_ARGS__)
#define IFP_ID(row, field, help) IFP_COLUMN(int64_t, COLUMN_ID, row, field, help, .key = true)
#define IFP_INTEGER(...) IFP_COLUMN(int64_t, COLUMN_INTEGER, __VA_ARGS__)
#define IFP_LAYER(...) IFP_COLUMN(int64_t, COLUMN_LAYER, __VA_ARGS__)
#define IFP_REAL(...) IFP_COLUMN(double, COLUMN_REAL, __VA_ARGS__)
#define IFP_TEXT(...) IFP_COLUMN(const char *, COLUMN_TEXT, __VA_ARGS__)
#define IFP_REFERENCE(row, field, kind, ...)                                                       \
    IFP_COLUMN(int64_t, COLUMN_REFERENCE, row, field, __VA_ARGS__, .target = (kind))
#define IFP_LINK(row, field, kind, ...)                                                            \
    IFP_COLUMN(int64_t, COLUMN_LINK, row, field, __VA_ARGS__, .target = (kind))
#define IFP_CHOICE(row, field, list, ...)                                                          \
    IFP_COLUMN(int64_t, COLUMN_CHOICE, row, field, __VA_ARGS__, .words = (list))

// clang-format off
#include "tables/threads.h"
#include "tables/models.h"
#include "tables/samples.h"
#include "tables/spans.h"
#include "tables/requests.h"
#include "tables/servers.h"
#include "tables/counters.h"
#include "tables/machine.h"
#include "tables/placement.h"
#include "tables/disturbances.h"
#include "tables/system.h"
#include "tables/tuning.h"
#include "tables/scaling.h"
#include "tables/comparing.h"
#include "tables/collectives.h"
// clang-format on

#undef IFP_SUBJECT
#undef IFP_PROBE
#undef IFP_BEGIN
#undef IFP_MEMBER
#undef IFP_MEMBER_COLUMN
#undef IFP_TABLE_END
