/* Finds the folders of this process's control groups, in either version of the hierarchy. */
#ifndef TOPOLOGY_CGROUP_H
#define TOPOLOGY_CGROUP_H

#include <inferprof/text.h>

typedef struct {
    ifp_text folder;     /* the caller releases it */
    size_t mount_length; /* of the part of `folder` that is the highest group in sight */
    int version;         /* 1 or 2 */
} ifp_cgroup;

/** A process's group (ours for 0) under `controller`, such as "cpu". False if none is mounted. */
bool ifp_cgroup_find(const char *root, int pid, const char *controller, ifp_cgroup *out);

/** Moves to the parent; false at the highest group in sight. */
bool ifp_cgroup_ascend(ifp_cgroup *group);

/** Replaces *content with the file `name` of `folder`; returns its text, or "" if unreadable. */
const char *ifp_read_system_file(const char *folder, const char *name, ifp_text *content);

#endif
