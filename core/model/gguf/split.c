#include "split.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SUFFIX "-%05u-of-%05u.gguf"
#define SUFFIX_BYTES (sizeof "-00001-of-00002.gguf" - 1)

ifp_split ifp_split_of_name(const char *name)
{
    ifp_split whole = {.index = 0, .count = 1};
    if (strlen(name) < SUFFIX_BYTES)
        return whole;
    const char *suffix = name + strlen(name) - SUFFIX_BYTES;
    unsigned number = (unsigned)strtoul(suffix + strlen("-"), NULL, 10);
    unsigned count = (unsigned)strtoul(suffix + strlen("-00001-of-"), NULL, 10);
    char expected[64];
    snprintf(expected, sizeof expected, SUFFIX, number, count);
    if (strcmp(suffix, expected) != 0 || number < 1 || number > count || count > IFP_MAX_PARTS)
        return whole;
    return (ifp_split){.index = number - 1, .count = count};
}

ifp_status ifp_split_path(const char *name, ifp_split split, ifp_path *out, ifp_error *err)
{
    if (ifp_split_of_name(name).count != split.count)
        return ifp_fail(err, IFP_ERR_NOT_FOUND,
                        "this is one of %u parts, and the others cannot be found unless its name "
                        "ends in " SUFFIX,
                        split.count, 1U, split.count);
    if (split.count == 1)
        return ifp_path_format(out, err, "%s", name);
    return ifp_path_format(out, err, "%.*s" SUFFIX, (int)(strlen(name) - SUFFIX_BYTES), name,
                           split.index + 1, split.count);
}

static ifp_status read_split(const ifp_metadata *metadata, ifp_split *out, ifp_error *err)
{
    double index = 0, count = 1;
    IFP_TRY(ifp_metadata_number(metadata, "split.no", &index, err));
    IFP_TRY(ifp_metadata_number(metadata, "split.count", &count, err));
    count = count == 0 ? 1 : count; /* a merged file keeps the key */
    if (!(index >= 0 && index < count && count >= 1 && count <= IFP_MAX_PARTS))
        return ifp_fail(err, IFP_ERR_LIMIT, "it claims to be part %g of %g; the limit is %d parts",
                        index + 1, count, IFP_MAX_PARTS);
    *out = (ifp_split){.index = (unsigned)index, .count = (unsigned)count};
    return IFP_OK;
}

ifp_status ifp_split_of_first(const ifp_metadata *metadata, ifp_split *out, ifp_error *err)
{
    ifp_split split;
    IFP_TRY(read_split(metadata, &split, err));
    if (split.index != 0)
        return ifp_fail(err, IFP_ERR_USAGE, "this is part %u of %u; name the first, *" SUFFIX,
                        split.index + 1, split.count, 1U, split.count);
    *out = split;
    return IFP_OK;
}

ifp_status ifp_split_check(const ifp_metadata *metadata, ifp_split expected, ifp_error *err)
{
    ifp_split split;
    IFP_TRY(read_split(metadata, &split, err));
    if (split.index != expected.index || split.count != expected.count)
        return ifp_fail(err, IFP_ERR_FORMAT, "it says that it is part %u of %u, not %u of %u",
                        split.index + 1, split.count, expected.index + 1, expected.count);
    return IFP_OK;
}

ifp_status ifp_split_check_total(const ifp_metadata *first, size_t tensors, ifp_error *err)
{
    double stated = (double)tensors;
    IFP_TRY(ifp_metadata_number(first, "split.tensors.count", &stated, err));
    if (stated != (double)tensors)
        return ifp_fail(err, IFP_ERR_FORMAT,
                        "its parts hold %zu tensors, not %g: are they of different models?",
                        tensors, stated);
    return IFP_OK;
}
