/* What the OpenMP runtime and its environment variables ask of a team. */
#ifndef RUNTIME_PLACES_H
#define RUNTIME_PLACES_H

#include <inferprof/parts.h>

/** The CPUs of the calling thread's place, as a list that the caller frees; NULL if unbound. */
char *ifp_place_cpus(void);

/** Pins the calling member to a CPU of a part, or to all of it, and returns its CPUs likewise. */
char *ifp_take_place(const ifp_part *part, unsigned member, bool whole);

/** Whether nothing says where threads run, not even that they are to be free. */
bool ifp_binding_is_open(void);

/** How long a member should spin at a barrier before it sleeps. */
double ifp_spin_seconds(void);

/** The address space that OpenMP reserves for the stack of each thread that it starts. */
double ifp_stack_bytes(void);

#endif
