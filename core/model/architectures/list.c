#include "architecture.h"

#include <string.h>

extern const ifp_architecture ifp_llama;
extern const ifp_architecture ifp_qwen2, ifp_qwen3, ifp_qwen3moe;
extern const ifp_architecture ifp_granite, ifp_granitemoe;
extern const ifp_architecture ifp_gpt_oss;
extern const ifp_architecture ifp_qwen35, ifp_qwen35moe;
extern const ifp_architecture ifp_gemma3, ifp_gemma4;
extern const ifp_architecture ifp_phi3;
extern const ifp_architecture ifp_glm4moe;

static const ifp_architecture *const architectures[] = {
    &ifp_llama,      &ifp_qwen2,   &ifp_qwen3,   &ifp_qwen3moe,  &ifp_granite,
    &ifp_granitemoe, &ifp_gpt_oss, &ifp_qwen35,  &ifp_qwen35moe, &ifp_gemma3,
    &ifp_gemma4,     &ifp_phi3,    &ifp_glm4moe,
};

const ifp_architecture *ifp_architecture_named(const char *name)
{
    for (size_t i = 0; i < IFP_COUNT(architectures); i++)
        if (strcmp(architectures[i]->name, name) == 0)
            return architectures[i];
    return NULL;
}

ifp_status ifp_architecture_find(const char *name, const ifp_architecture **out, ifp_error *err)
{
    const ifp_architecture *found = ifp_architecture_named(name);
    if (found) {
        *out = found;
        return IFP_OK;
    }
    ifp_text choices = {0};
    for (size_t i = 0; i < IFP_COUNT(architectures); i++)
        ifp_add_name(&choices, architectures[i]->name);
    ifp_error_set(err, IFP_ERR_UNSUPPORTED, 0, "unsupported architecture \"%.80s\"; supported: %s",
                  name, ifp_text_string(&choices));
    ifp_text_release(&choices);
    return IFP_ERR_UNSUPPORTED;
}
