/* Totals of the routers' choices. */
#include "probe_state.h"

void ifp_probe_routed(void *context, const ifp_routed *routed)
{
    const ifp_probe *probe = context;
    const shared_shape *shape = &probe->layout.shape;
    uint32_t phase = probe->progress.route.phase;
    if (!probe->progress.phase || routed->layer >= shape->layers || routed->experts == 0 ||
        routed->experts > shape->experts)
        return;
    shared_routing *sums = shared_routing_of(&probe->layout, phase, routed->layer);
    uint64_t reads = 0;
    for (size_t expert = 0; expert < routed->experts; expert++) {
        if (routed->choices[expert] > 0) {
            sums->choices[expert] += routed->choices[expert];
            reads++;
        }
    }
    sums->experts = routed->experts;
    sums->reads += reads;
    sums->tokens += routed->tokens;
    shared_publish(&sums->passes, sums->passes + 1);
}
