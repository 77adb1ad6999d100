/* When the program's threads lost time, and to what: the evidence for slow passes. */
#ifndef PROBES_HOST_DISTURBANCES_H
#define PROBES_HOST_DISTURBANCES_H

#include "load.h"
#include "neighbours.h"
#include "row_places.h"
#include "threads/recording.h"

#define IFP_MAX_DISTURBANCES 32768 /* in the profile of a run outside a job */

/** Start from {0}. */
typedef struct {
    struct ifp_loss *unsaved; /* they wait for a neighbour's name */
    size_t count, capacity;
    ifp_row_places places;
    uint64_t looked_ns, next_look_ns;
    uint64_t recorder_ns;                 /* our CPU time by the latest look */
    ifp_cpu_ticks *ticks, *earlier_ticks; /* [IFP_MAX_CPUS] each */
    uint64_t ticks_ns;                    /* when the first were read */
    bool has_steal;
    double throttled_s;      /* the kernel's last known total; NAN until a quota is seen */
    uint64_t throttling_ns;  /* when it was read */
    uint64_t unexplained_ns; /* of its latest gain, what no wait had shown by then */
} ifp_disturbances;

void ifp_disturbances_start(ifp_disturbances *all, const ifp_recording *recording);
/** After a reading of the threads. Unless the run is complete, it keeps a pace of its own. */
void ifp_disturbances_look(ifp_disturbances *all, const ifp_recording *recording);
/** `rival` was seen at work, which gives the preemptions of that time a name. */
void ifp_disturbances_blame(ifp_disturbances *all, const ifp_neighbour *rival, ifp_stretch when);
void ifp_disturbances_put(ifp_disturbances *all, const ifp_recording *recording);
void ifp_disturbances_release(ifp_disturbances *all);

#endif
