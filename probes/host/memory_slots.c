#include "memory_slots.h"

#include "system_files.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define KEY_START "E:MEMORY_DEVICE_"
#define MOST_PER_CHANNEL 3
#define MOST_MT_PER_S 65535

typedef struct {
    bool is_listed;
    const char *present, *size, *type, *rated, *speed, *locator, *bank;
    const char *channel; /* the start of a label, up to where the slots of one channel differ */
    size_t channel_length;
} listed_slot;

static void take_line(char *line, listed_slot *slots)
{
    if (strncmp(line, KEY_START, strlen(KEY_START)) != 0)
        return;
    char *key, *value = strchr(line, '=');
    unsigned long number = strtoul(line + strlen(KEY_START), &key, 10);
    if (!value || number >= IFP_MAX_MEMORY_SLOTS)
        return;
    *value++ = '\0';
    listed_slot *slot = &slots[number];
    const struct {
        const char *key;
        const char **value;
    } fields[] = {
        {"_PRESENT", &slot->present},
        {"_SIZE", &slot->size},
        {"_TYPE", &slot->type},
        {"_SPEED_MTS", &slot->rated},
        {"_CONFIGURED_SPEED_MTS", &slot->speed},
        {"_LOCATOR", &slot->locator},
        {"_BANK_LOCATOR", &slot->bank},
    };
    for (size_t i = 0; i < IFP_COUNT(fields); i++) {
        if (strcmp(key, fields[i].key) == 0) {
            *fields[i].value = value;
            slot->is_listed = true;
        }
    }
}

/* As in "P0 CHANNEL A", "Controller1-ChannelA-DIMM0" and "P0_Node0_Channel10_Dimm0". */
static size_t length_to_channel(const char *label)
{
    const char *word = label ? strcasestr(label, "channel") : NULL;
    if (!word)
        return 0;
    const char *name = word + strlen("channel");
    name += strspn(name, " _-");
    size_t length = isalpha((unsigned char)*name) ? 1 : strspn(name, "0123456789");
    return length > 0 ? (size_t)(name - label) + length : 0;
}

static void find_channel(listed_slot *slot)
{
    slot->channel = length_to_channel(slot->locator) ? slot->locator : slot->bank;
    slot->channel_length = length_to_channel(slot->channel);
    /* In "DIMM_A1" and "P2-DIMMB2", the letter is the channel. */
    if (slot->channel_length == 0 && slot->locator &&
        ifp_word_matches("*DIMM?([_ -])[A-Z][0-9]", slot->locator)) {
        slot->channel = slot->locator;
        slot->channel_length = strlen(slot->locator) - 1;
    }
}

static bool share_channel(const listed_slot *a, const listed_slot *b)
{
    return a->channel_length == b->channel_length &&
           memcmp(a->channel, b->channel, a->channel_length) == 0;
}

/* A label that more slots share than any channel has names something else, such as a socket. */
static int64_t first_of_channel(const listed_slot *slots, const listed_slot *slot)
{
    int64_t first = IFP_UNKNOWN, count = 0;
    for (int64_t i = 0; slot->channel_length > 0 && i < IFP_MAX_MEMORY_SLOTS; i++)
        if (share_channel(slot, &slots[i]) && count++ == 0)
            first = i;
    return count <= MOST_PER_CHANNEL ? first : IFP_UNKNOWN;
}

static int64_t parse_positive(const char *text, int64_t most)
{
    int64_t number = text ? ifp_parse_amount(text, "") : 0;
    return number > 0 && number <= most ? number : IFP_UNKNOWN;
}

static const char *keep_type(const char *type, ifp_arena *memory)
{
    bool is_ddr = type && ifp_word_matches("?(LP)DDR?([2-9])?(X)", type);
    return is_ddr ? ifp_arena_strdup(memory, type) : NULL;
}

ifp_memory_slots ifp_parse_memory_slots(char *database, ifp_arena *memory)
{
    listed_slot *slots = database ? calloc(IFP_MAX_MEMORY_SLOTS, sizeof *slots) : NULL;
    if (!slots)
        return (ifp_memory_slots){0};
    for (char *line; (line = strsep(&database, "\n"));)
        take_line(line, slots);
    size_t count = 0;
    for (size_t i = 0; i < IFP_MAX_MEMORY_SLOTS; i++) {
        find_channel(&slots[i]);
        count += slots[i].is_listed;
    }
    ifp_memory_slots found = {.rows = ifp_arena_alloc(memory, count, sizeof *found.rows)};
    for (int64_t i = 0; found.rows && i < IFP_MAX_MEMORY_SLOTS; i++) {
        const listed_slot *slot = &slots[i];
        if (!slot->is_listed)
            continue;
        bool is_empty = slot->present && strcmp(slot->present, "0") == 0;
        found.rows[found.count++] = (ifp_memory_slot_row){
            .slot = i,
            .channel = first_of_channel(slots, slot),
            .bytes = is_empty ? 0 : parse_positive(slot->size, IFP_MOST_AMOUNT),
            .type = keep_type(slot->type, memory),
            .rated_mt_per_s = parse_positive(slot->rated, MOST_MT_PER_S),
            .mt_per_s = parse_positive(slot->speed, MOST_MT_PER_S),
        };
    }
    free(slots);
    return found;
}
