/* The GPUs that an engine can run on. The first call loads the back end's module. */
#ifndef INFERPROF_CARDS_H
#define INFERPROF_CARDS_H

#include <inferprof/backend.h>

/** Fails, naming the cause, unless at least one card is visible. Cards are numbered from 0. */
ifp_status ifp_cards_count(unsigned *out, ifp_error *err);

ifp_status ifp_card_describe(unsigned card, ifp_card *out, ifp_error *err);
ifp_status ifp_card_free_bytes(unsigned card, uint64_t *out, ifp_error *err);

/** How fast it reads its memory. Nothing else should be using it. */
ifp_status ifp_card_measure(unsigned card, double *bytes_per_s, ifp_error *err);

#endif
