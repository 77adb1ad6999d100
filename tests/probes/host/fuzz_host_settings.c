/* The input is the text of /proc/meminfo, and of udev's entry for the firmware's tables. */
#include "fuzz.h"

#include "host/memory_slots.h"
#include "host/system_files.h"
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ifp_text input = {0};
    ifp_text_append(&input, data, size);
    const char *const keys[] = {"", "SwapFree:"};
    for (size_t i = 0; i < IFP_COUNT(keys); i++) {
        int64_t amount = ifp_parse_amount(ifp_text_string(&input), keys[i]);
        if (amount < -1 || amount > IFP_MOST_AMOUNT)
            abort();
    }
    ifp_arena memory = {0};
    ifp_memory_slots slots = ifp_parse_memory_slots(input.data, &memory);
    ifp_text_release(&input);
    for (size_t i = 0; i < slots.count; i++) {
        const ifp_memory_slot_row *row = &slots.rows[i];
        if (row->channel > row->slot || (i > 0 && row->slot <= row[-1].slot) ||
            (row->type && (!strstr(row->type, "DDR") || strlen(row->type) > strlen("LPDDR5X"))))
            abort();
    }
    ifp_arena_release(&memory);
    return 0;
}

bool fuzz_seed(size_t index, ifp_text *seed)
{
    ifp_text_puts(seed, index == 0 ? "SwapTotal: 8 kB\nSwapFree:   1125899906842624 kB\n"
                                   : "E:MEMORY_DEVICE_0_SIZE=1024\nE:MEMORY_DEVICE_0_TYPE=DDR5\n"
                                     "E:MEMORY_DEVICE_0_LOCATOR=P1-DIMMA1\n"
                                     "E:MEMORY_DEVICE_0_SPEED_MTS=4800\n"
                                     "E:MEMORY_DEVICE_511_PRESENT=0\n"
                                     "E:MEMORY_DEVICE_511_BANK_LOCATOR=P0 CHANNEL 11\n");
    return index < 2;
}
