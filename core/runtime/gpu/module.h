/* The back end's module, which is loaded once and stays. */
#ifndef RUNTIME_GPU_MODULE_H
#define RUNTIME_GPU_MODULE_H

#include <inferprof/cards.h>

/** Fails unless the back end works and has this card. */
ifp_status ifp_backend_for(unsigned card, const ifp_backend **out, ifp_error *err);

#endif
