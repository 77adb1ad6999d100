#include "places.h"

#include <ctype.h>
#include <inferprof/cpuset.h>
#include <inferprof/limits.h>
#include <inferprof/team.h>
#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Long enough to outlast sampling and printing, short against a scheduler's time slice. */
#define USUAL_SPIN_S 1e-3

static void add_place(int place, ifp_cpuset *cpus)
{
    int count = omp_get_place_num_procs(place);
    int *ids = count > 0 ? calloc((size_t)count, sizeof *ids) : NULL;
    if (!ids)
        return;
    omp_get_place_proc_ids(place, ids);
    for (int i = 0; i < count; i++)
        ifp_cpuset_add(cpus, (size_t)ids[i]);
    free(ids);
}

/* When binding is on, the runtime has already narrowed our own mask to the first place. */
ifp_cpuset ifp_usable_cpus(void)
{
    ifp_cpuset cpus = {0};
    if (omp_get_proc_bind() != omp_proc_bind_false) {
        for (int place = 0; place < omp_get_num_places(); place++)
            add_place(place, &cpus);
    }
    if (ifp_cpuset_count(&cpus) == 0 && ifp_cpuset_of_thread(0, &cpus, NULL) != IFP_OK) {
        for (int cpu = 0; cpu < omp_get_num_procs(); cpu++)
            ifp_cpuset_add(&cpus, (size_t)cpu);
    }
    return cpus;
}

static unsigned default_size(void)
{
    const char *asked = getenv("OMP_NUM_THREADS");
    if (asked && strtol(asked, NULL, 10) > 0)
        return (unsigned)omp_get_max_threads();

    ifp_cpuset usable = ifp_usable_cpus();
    unsigned cpus[IFP_MAX_CPUS];
    size_t count = 0;
    for (int cpu = ifp_cpuset_next(&usable, -1); cpu >= 0; cpu = ifp_cpuset_next(&usable, cpu))
        cpus[count++] = (unsigned)cpu;
    unsigned threads = ifp_default_thread_count(cpus, count);
    return threads < IFP_MAX_THREADS ? threads : IFP_MAX_THREADS;
}

unsigned ifp_team_size_for(unsigned requested)
{
    unsigned threads = requested > 0 ? requested : default_size();
    unsigned limit = (unsigned)omp_get_thread_limit();
    return threads < limit ? threads : limit;
}

char *ifp_place_cpus(void)
{
    int place = omp_get_place_num();
    if (place < 0 || omp_get_proc_bind() == omp_proc_bind_false)
        return NULL;
    ifp_cpuset cpus = {0};
    ifp_text list = {0};
    add_place(place, &cpus);
    ifp_cpuset_format(&cpus, &list);
    return list.data;
}

char *ifp_take_place(const ifp_part *part, unsigned member, bool whole)
{
    ifp_cpuset cpus = {0};
    ifp_text list = {0};
    if (!whole)
        ifp_cpuset_add(&cpus, part->cpus[member]);
    else
        cpus = part->set;
    ifp_cpuset_confine(&cpus, NULL); /* if it is refused, the profile shows where the thread ran */
    ifp_cpuset_format(&cpus, &list);
    return list.data;
}

bool ifp_binding_is_open(void)
{
    const char *asked = getenv("OMP_PROC_BIND");
    return omp_get_proc_bind() == omp_proc_bind_false && !(asked && *asked);
}

double ifp_spin_seconds(void)
{
    const char *policy = getenv("OMP_WAIT_POLICY");
    if (policy && strcasecmp(policy, "passive") == 0)
        return 0;
    return policy && strcasecmp(policy, "active") == 0 ? INFINITY : USUAL_SPIN_S;
}

double ifp_stack_bytes(void)
{
    static const char units[] = "bkmg";
    const char *asked = getenv("OMP_STACKSIZE");
    char *end;
    long long count = strtoll(asked ? asked : "", &end, 10);
    end += strspn(end, " \t");
    const char *unit = strchr(units, *end ? tolower((unsigned char)*end) : 'k');
    if (count > 0 && unit)
        return ldexp((double)count, 10 * (int)(unit - units));

    size_t bytes = 0;
    pthread_attr_t defaults;
    if (pthread_getattr_default_np(&defaults) == 0) {
        pthread_attr_getstacksize(&defaults, &bytes);
        pthread_attr_destroy(&defaults);
    }
    return (double)bytes;
}
