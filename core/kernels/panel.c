/* Moving rows between a file's layout and panels. */
#include <inferprof/panel.h>

#include <inferprof/half.h>

static void pack_f32(const void *source, size_t columns, void *panel, size_t row)
{
    for (size_t c = 0; c < columns; c++)
        ((float *)panel)[c * IFP_PANEL_ROWS + row] = ((const float *)source)[c];
}

static void unpack_f32(const void *panel, size_t row, size_t columns, float *values)
{
    for (size_t c = 0; c < columns; c++)
        values[c] = ((const float *)panel)[c * IFP_PANEL_ROWS + row];
}

static void pack_16_bits(const void *source, size_t columns, void *panel, size_t row)
{
    for (size_t c = 0; c < columns; c++)
        ((uint16_t *)panel)[c * IFP_PANEL_ROWS + row] = ((const uint16_t *)source)[c];
}

static void unpack_f16(const void *panel, size_t row, size_t columns, float *values)
{
    for (size_t c = 0; c < columns; c++)
        values[c] = ifp_half_to_float(((const uint16_t *)panel)[c * IFP_PANEL_ROWS + row]);
}

static void unpack_bf16(const void *panel, size_t row, size_t columns, float *values)
{
    for (size_t c = 0; c < columns; c++)
        values[c] = ifp_bf16_to_float(((const uint16_t *)panel)[c * IFP_PANEL_ROWS + row]);
}

static void pack_q8_0(const void *source, size_t columns, void *panel, size_t row)
{
    const ifp_block_q8_0 *from = source;
    ifp_panel_q8_0 *to = panel;
    for (size_t b = 0; b < columns / IFP_BLOCK_COLUMNS; b++) {
        to[b].scales[row] = from[b].scale;
        for (size_t group = 0; group < 8; group++) {
            uint32_t four;
            memcpy(&four, from[b].values + 4 * group, sizeof four);
            four ^= 0x80808080U;
            memcpy(to[b].values[group][row], &four, sizeof four);
        }
    }
}

static void unpack_q8_0(const void *panel, size_t row, size_t columns, float *values)
{
    const ifp_panel_q8_0 *from = panel;
    for (size_t b = 0; b < columns / IFP_BLOCK_COLUMNS; b++) {
        float scale = ifp_half_to_float(from[b].scales[row]);
        for (size_t c = 0; c < IFP_BLOCK_COLUMNS; c++) {
            int value = from[b].values[c / 4][row][c % 4] - 128;
            *values++ = scale * (float)value;
        }
    }
}

static const ifp_panel_format formats[] = {
    {IFP_PANEL_F32, IFP_TYPE_F32, false, pack_f32, unpack_f32},
    {IFP_PANEL_F16, IFP_TYPE_F16, false, pack_16_bits, unpack_f16},
    {IFP_PANEL_BF16, IFP_TYPE_BF16, false, pack_16_bits, unpack_bf16},
    {IFP_PANEL_Q8_0, IFP_TYPE_Q8_0, true, pack_q8_0, unpack_q8_0},
};

const ifp_panel_format *ifp_panel_format_of(ifp_tensor_type type)
{
    for (size_t i = 0; i < IFP_COUNT(formats); i++) {
        if (formats[i].type == type)
            return &formats[i];
    }
    return NULL;
}

size_t ifp_panel_bytes(const ifp_panel_format *format, size_t columns)
{
    const ifp_type_info *type = ifp_type_lookup(format->type);
    return columns / type->block_weights * type->block_bytes * IFP_PANEL_ROWS;
}
