/* Whether the memory modules give all the bandwidth that the board could. */
#include "views/checks/checks.h"

#include <inttypes.h>

#define LEAST_SPEED_SHARE 0.9

static const ifp_memory_slot_row *slot_at(const ifp_facts *facts, const ifp_checked_node *node,
                                          size_t index)
{
    return &facts->profile->memory_slots.rows[node->slots.rows[index]];
}

/* Passes if the list can be believed. A virtual machine's has one slot, or modules of no type. */
static ifp_judgement check_list(const ifp_facts *facts, const ifp_checked_node *node)
{
    if (node->slots.count == 0)
        return node->system
                   ? ifp_check_unknown("udev's database lists no memory modules, as in containers.",
                                       "Run inferprof machine on the host, or as root: dmidecode "
                                       "--type memory")
                   : ifp_check_unknown(IFP_NOT_IN_PROFILE, NULL);
    for (size_t i = 0; node->slots.count > 1 && i < node->slots.count; i++)
        if (slot_at(facts, node, i)->bytes > 0 && slot_at(facts, node, i)->type)
            return ifp_check_passes(NULL, NULL);
    return ifp_check_unknown("The firmware lists no real memory slots, as in virtual machines.",
                             NULL);
}

ifp_judgement ifp_check_memory_channels(const ifp_facts *facts, const ifp_checked_node *node)
{
    ifp_builder *builder = facts->builder;
    ifp_judgement list = check_list(facts, node);
    if (list.status != IFP_CHECK_PASS)
        return list;
    ifp_cpuset channels = {0}, filled = {0}; /* sets of small numbers */
    size_t modules = 0;
    bool is_known = true;
    for (size_t i = 0; i < node->slots.count; i++) {
        const ifp_memory_slot_row *slot = slot_at(facts, node, i);
        is_known &= slot->channel >= 0 && slot->channel < IFP_MAX_CPUS && slot->bytes >= 0;
        modules += slot->bytes > 0;
        if (is_known)
            ifp_cpuset_add(&channels, (size_t)slot->channel);
        if (is_known && slot->bytes > 0)
            ifp_cpuset_add(&filled, (size_t)slot->channel);
    }
    const char *slots = ifp_build_text(builder, "%zu of %zu slots", modules, node->slots.count);
    if (!is_known && modules == node->slots.count)
        return ifp_check_passes(slots, "Every slot has a module.");
    if (!is_known)
        return (ifp_judgement){IFP_CHECK_UNKNOWN, slots,
                               "The slots' labels do not tell their channels.",
                               "See in the board's manual whether each channel has a module."};
    size_t all = ifp_cpuset_count(&channels), used = ifp_cpuset_count(&filled);
    const char *value = ifp_build_text(builder, "%zu of %zu", used, all);
    if (used == all || facts->gpus.only)
        return ifp_check_passes(value,
                                used == all ? "Every channel has a module." : "GPUs did the work.");
    return (ifp_judgement){
        IFP_CHECK_WARN, value,
        ifp_build_text(builder,
                       "The firmware lists %zu empty channel%s, and decoding goes at the speed of "
                       "memory.",
                       all - used, ifp_plural(all - used)),
        "Put a module in every channel of each processor."};
}

ifp_judgement ifp_check_memory_speed(const ifp_facts *facts, const ifp_checked_node *node)
{
    ifp_builder *builder = facts->builder;
    ifp_judgement list = check_list(facts, node);
    if (list.status != IFP_CHECK_PASS)
        return list;
    /* All modules run at one speed, which the slowest of them limits. */
    const ifp_memory_slot_row *slowest = NULL;
    for (size_t i = 0; i < node->slots.count; i++) {
        const ifp_memory_slot_row *slot = slot_at(facts, node, i);
        if (slot->bytes > 0 && slot->type && slot->mt_per_s > 0 && slot->rated_mt_per_s > 0 &&
            (!slowest || slot->rated_mt_per_s < slowest->rated_mt_per_s))
            slowest = slot;
    }
    if (!slowest)
        return ifp_check_unknown("The firmware does not give the modules' speeds.", NULL);
    if (slowest->mt_per_s == slowest->rated_mt_per_s / 2)
        return ifp_check_unknown("The firmware gives half of the modules' rating, which may be "
                                 "their clock in MHz.",
                                 NULL);
    const char *value = ifp_build_text(builder, "%" PRId64 " MT/s", slowest->mt_per_s);
    const char *rating = ifp_build_text(builder, "The %s modules are rated for %" PRId64 " MT/s.",
                                        slowest->type, slowest->rated_mt_per_s);
    if ((double)slowest->mt_per_s >= LEAST_SPEED_SHARE * (double)slowest->rated_mt_per_s)
        return ifp_check_passes(value, rating);
    return (ifp_judgement){
        IFP_CHECK_WARN, value, rating,
        "Check the memory speed in the firmware's settings. The processor, or two "
        "modules in a channel, may allow no more."};
}
