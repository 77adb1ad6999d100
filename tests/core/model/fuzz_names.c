/* Names of models: synth:SHAPE:TYPE, a file of the hub, and the part of a split file; and
 * the hub's token. */
#include "fuzz.h"
#include "gguf/split.h"
#include "hub/account.h"
#include "hub/name.h"

#include <inferprof/model.h>
#include <stdlib.h>
#include <string.h>

static void check_split(const char *name)
{
    ifp_split split = ifp_split_of_name(name);
    ifp_path path;
    if (split.index >= split.count || split.count > IFP_MAX_PARTS ||
        (ifp_split_path(name, split, &path, NULL) == IFP_OK && strcmp(path.text, name) != 0))
        abort();
}

/* Both halves become paths in the cache, and must stay inside it. */
static void check_hub(const char *name)
{
    ifp_path repository;
    const char *file;
    if (ifp_hub_parse_name(name, &repository, &file, NULL) != IFP_OK)
        return;
    const char *slash = strchr(repository.text, '/');
    if (!slash || strchr(slash + 1, '/') || !ifp_is_plain_path(repository.text) ||
        (file && !(ifp_is_plain_path(file) && ifp_has_suffix(file, ".gguf"))))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ifp_text source = {0};
    ifp_text_puts(&source, IFP_SYNTH_PREFIX);
    ifp_text_append(&source, data, size);
    const char *name = source.data + strlen(IFP_SYNTH_PREFIX);
    check_split(name);
    check_hub(name);
    ifp_hub_token token; /* it becomes a line of a request */
    if (ifp_hub_parse_token(name, "", &token, NULL) == IFP_OK && strpbrk(token.text, " \r\n"))
        abort();
    if (ifp_is_plain_path(name) && (name[0] == '/' || name[0] == '.' || strstr(name, "/.")))
        abort();
    ifp_model *model;
    if (ifp_model_open(source.data, &model, NULL) == IFP_OK)
        ifp_model_close(model);
    ifp_text_release(&source);
    return 0;
}

bool fuzz_seed(size_t index, ifp_text *seed)
{
    if (index < 2)
        ifp_text_puts(seed, index == 0 ? "tiny@2:q4_k_m" : "owner/a.b/m-00002-of-00012.gguf");
    return index < 2;
}
