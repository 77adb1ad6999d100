#include "evidence.h"

#include <math.h>

static const log_range no_ranks = {1, 0};

static void narrow(log_range *range, double low, double high)
{
    if (low > (double)range->low)
        range->low = (int64_t)ceil(fmin(low, IFP_COLL_MAX_RANKS + 1));
    if (high < (double)range->high)
        range->high = (int64_t)floor(fmax(high, 0));
}

/* How far a printed bandwidth may be from the true one. Wide values lose decimals. */
static double bandwidth_slack(const log_draft *draft, double value)
{
    if (!draft->table)
        return 1e-6 + 1e-5 * value;
    return value < 1000 ? 0.00501 : value < 10000 ? 0.0501 : 0.501;
}

static double time_slack_s(const log_draft *draft, double time_s)
{
    if (draft->form == FORM_UCC)
        return 0.00501e-6;
    if (draft->table && draft->table->units_per_s < 1e6)
        return 0.501e-6;
    return time_s < 100e-6 ? 0.00501e-6
           : time_s < 0.01 ? 0.0501e-6
           : time_s < 10   ? 0.501e-6
                           : 0.05 * time_s;
}

/* Both columns are there for every collective since 2022. */
static bool has_early_layout(const log_draft *draft)
{
    return draft->form == FORM_NCCL && draft->table &&
           !(draft->table->has[FIELD_REDOP] && draft->table->has[FIELD_ROOT]);
}

/* Sizes were then one rank's part, and the bus bandwidth a whole multiple of the other. */
static bool is_part_from_2017(const log_draft *draft, const ifp_collective *collective)
{
    return collective->divides && draft->table && draft->table->is_from_2017;
}

static void narrow_by_bandwidth(const log_draft *draft, const ifp_collective *collective,
                                const ifp_coll_row *row, const ifp_coll_figures *figures,
                                log_range *ranks)
{
    double bus = figures->busbw_gb_s, rate = figures->algbw_gb_s;
    double slow = rate - bandwidth_slack(draft, rate), fast = rate + bandwidth_slack(draft, rate);
    /* Until 2020 the algbw of a collective that divides its data was the bus bandwidth again. */
    if (isnan(rate) || (collective->bus == IFP_BUS_OTHERS && rate == bus &&
                        has_early_layout(draft) && !draft->table->is_from_2017)) {
        double slack_s = time_slack_s(draft, figures->time_s);
        slow = (double)row->size_bytes / (figures->time_s + slack_s) / 1e9;
        fast = (double)row->size_bytes / fmax(figures->time_s - slack_s, 0) / 1e9;
    }
    if (isnan(bus) || !(slow > 0))
        return;
    double low = (bus - bandwidth_slack(draft, bus)) / fast,
           high = (bus + bandwidth_slack(draft, bus)) / slow;
    if (is_part_from_2017(draft, collective)) {
        if (ceil(low) > high)
            *ranks = no_ranks;
    } else if (collective->bus == IFP_BUS_ONE) {
        if (low > 1 || high < 1)
            *ranks = no_ranks;
    } else if (draft->form == FORM_UCC && collective->divides) { /* its size is one rank's part */
        narrow(ranks, low + 1, high + 1);
    } else {
        double limit = collective->bus == IFP_BUS_TWICE_OTHERS ? 2 : 1;
        narrow(ranks, low < limit ? limit / (limit - low) : INFINITY,
               high < limit ? limit / (limit - high) : INFINITY);
    }
}

/* True if the count gives the number of ranks. */
static bool narrow_by_count(const log_draft *draft, const ifp_collective *collective,
                            const ifp_coll_row *row, log_range *ranks)
{
    double parts =
        (double)row->size_bytes / (double)row->count / (double)ifp_log_type_bytes(row->type);
    if (row->count <= 0 || !isfinite(parts) || draft->form == FORM_UCC ||
        collective->kind == IFP_COLL_ALLTOALLV || is_part_from_2017(draft, collective))
        return false;
    if (collective->divides)
        narrow(ranks, parts, parts);
    else if (parts != 1)
        *ranks = no_ranks;
    return collective->divides;
}

/* sendrecv prints a reduction that it does not use. */
static bool has_its_columns(const ifp_collective *collective, const ifp_coll_row *row)
{
    return (row->root >= 0) == collective->has_root &&
           ((row->redop != NULL) == collective->reduces || collective->kind == IFP_COLL_SENDRECV);
}

static bool is_checked(const ifp_coll_figures *figures)
{
    return figures->wrong >= 0 || !isnan(figures->error);
}

static bool has_its_habits(const log_draft *draft, const ifp_collective *collective,
                           const ifp_coll_row *row)
{
    ifp_coll_kind kind = collective->kind;
    if (draft->table && draft->table->is_from_2017) /* NCCL had five collectives then */
        return kind <= IFP_COLL_REDUCE_SCATTER;
    bool skips_check = kind == IFP_COLL_ALLTOALL || kind == IFP_COLL_SENDRECV;
    if (is_checked(&row->out_of_place) && !isnan(row->in_place.time_s) &&
        is_checked(&row->in_place) == skips_check)
        return false;
    bool has_blank_redop = has_early_layout(draft) && draft->table->has[FIELD_REDOP] && !row->redop;
    if (kind == IFP_COLL_HYPERCUBE &&
        (has_early_layout(draft) ? !has_blank_redop : row->out_of_place.busbw_gb_s < 1))
        return false;
    return kind != IFP_COLL_ALLTOALLV && !(kind == IFP_COLL_ALL_GATHER && has_blank_redop);
}

log_fit ifp_log_fit(const log_draft *draft, const ifp_collective *collective)
{
    log_fit fit = {.ranks = {1, IFP_COLL_MAX_RANKS}, .is_as_printed = true};
    bool is_nccl = draft->form == FORM_NCCL || draft->form == FORM_NCCL_JSON;
    /* ucc_perftest takes the bandwidth of these from another time than the mean. */
    bool is_opaque = draft->form == FORM_UCC && collective->has_root;
    for (size_t i = 0; i < draft->row_count; i++) {
        const ifp_coll_row *row = &draft->rows[i];
        if (!is_opaque) {
            fit.from_counts |= narrow_by_count(draft, collective, row, &fit.ranks);
            narrow_by_bandwidth(draft, collective, row, &row->out_of_place, &fit.ranks);
            narrow_by_bandwidth(draft, collective, row, &row->in_place, &fit.ranks);
        }
        if (is_nccl && !draft->run.collective && !has_its_columns(collective, row))
            fit.ranks = no_ranks;
        fit.is_as_printed &= !is_nccl || has_its_habits(draft, collective, row);
    }
    return fit;
}
