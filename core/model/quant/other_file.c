/* Published models come as a file for each recipe, with the recipe in the name. */
#include "types.h"

#include "gguf/split.h"

#include <ctype.h>
#include <regex.h>
#include <string.h>

/* As in "-IQ2_M", ".iq3_xxs", "-UD-Q2_K_XL" and ".i1-IQ1_S". */
#define RECIPE "[-._]((UD-)?([IT]?Q[1-8](_[A-Z0-9]+)+|NVFP4|I2_S))([-.]|$)"
#define MOST_NAME_BYTES 255

static bool find_recipe(const char *name, regmatch_t *out)
{
    regex_t pattern;
    regmatch_t groups[2];
    if (regcomp(&pattern, RECIPE, REG_EXTENDED | REG_ICASE) != 0)
        return false;
    bool found = regexec(&pattern, name, 2, groups, 0) == 0;
    regfree(&pattern);
    if (found)
        *out = groups[1];
    return found;
}

ifp_status ifp_advise_other_file(ifp_status status, const char *path, ifp_error *err)
{
    if (status == IFP_OK || !err)
        return status;
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    regmatch_t recipe;
    if (strlen(name) > MOST_NAME_BYTES || !find_recipe(name, &recipe))
        return ifp_fail(err, status, "%s. This model's Q4_K_M and Q8_0 files have no other types",
                        err->message);
    const char *own = name + recipe.rm_so, *rest = name + recipe.rm_eo;
    bool lower = islower((unsigned char)*own);
    const char *other = lower ? "q4_k_m" : "Q4_K_M";
    if (strncmp(own, other, strlen(other)) == 0) /* a mix that only borrows the name */
        other = lower ? "q8_0" : "Q8_0";
    /* A file of another size comes in another number of parts. */
    bool is_split = ifp_split_of_name(rest).count > 1;
    size_t kept = strlen(rest) - (is_split ? strlen("-00001-of-00002.gguf") : 0);
    return ifp_fail(err, status, "%s. Get this model's %s file instead, usually named %.*s%s%.*s%s",
                    err->message, other, (int)recipe.rm_so, name, other, (int)kept, rest,
                    is_split ? "*.gguf" : "");
}
