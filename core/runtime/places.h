/* What the OpenMP runtime and its environment variables ask of a team. */
#ifndef RUNTIME_PLACES_H
#define RUNTIME_PLACES_H

/** The CPUs of the calling thread's place, as a list that the caller frees; NULL if unbound. */
char *ifp_place_cpus(void);

/** How long a team of this size should spin at a barrier before it sleeps. */
double ifp_spin_seconds(unsigned threads);

/** The address space that OpenMP reserves for the stack of each thread that it starts. */
double ifp_stack_bytes(void);

#endif
