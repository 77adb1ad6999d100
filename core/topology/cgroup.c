#include "cgroup.h"

#include <inferprof/file.h>
#include <limits.h>
#include <string.h>

#define MAX_FILE_BYTES (64 << 20) /* a container host's mountinfo can be megabytes long */

const char *ifp_read_system_file(const char *folder, const char *name, ifp_text *content)
{
    char path[PATH_MAX];
    ifp_text_clear(content);
    if ((size_t)snprintf(path, sizeof path, "%s/%s", folder, name) >= sizeof path ||
        ifp_file_read(path, MAX_FILE_BYTES, content, NULL) != IFP_OK)
        ifp_text_clear(content);
    return ifp_text_string(content);
}

static bool list_has(const char *list, const char *word)
{
    while (*list) {
        size_t length = strcspn(list, ",");
        if (length == strlen(word) && memcmp(list, word, length) == 0)
            return true;
        list += length + (list[length] == ',');
    }
    return false;
}

/* Lines are "4:cpu,cpuacct:/path" in version 1, which wins where both exist, and "0::/path". */
static const char *find_membership(char *lines, const char *controller, int *version)
{
    const char *unified = NULL;
    while (lines) {
        char *line = strsep(&lines, "\n");
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (line && list_has(controllers, controller)) {
            *version = 1;
            return line;
        }
        if (line && !*controllers)
            unified = line;
    }
    *version = 2;
    return unified;
}

/* mountinfo writes a space as \040. */
static char *unescape(char *path)
{
    char *end = path;
    for (const char *next = path; *next; end++) {
        bool escaped = *next == '\\' && strspn(next + 1, "01234567") >= 3;
        *end = escaped ? (char)((next[1] & 3) << 6 | (next[2] & 7) << 3 | (next[3] & 7)) : *next;
        next += escaped ? 4 : 1;
    }
    *end = '\0';
    return path;
}

typedef struct {
    const char *top; /* the group that appears at the mount point */
    const char *point;
} mount;

/* "ID PARENT DEVICE TOP POINT OPTIONS [TAGS...] - TYPE SOURCE CONTROLLERS" */
static bool parse_mount(char *line, const char *controller, int version, mount *out)
{
    char *rest = strstr(line, " - ");
    if (!rest)
        return false;
    *rest = '\0';
    rest += strlen(" - ");
    const char *type = strsep(&rest, " ");
    strsep(&rest, " ");
    if (version == 2 ? strcmp(type, "cgroup2") != 0
                     : strcmp(type, "cgroup") != 0 || !rest || !list_has(rest, controller))
        return false;
    for (int skipped = 0; skipped < 3; skipped++)
        strsep(&line, " ");
    char *top = strsep(&line, " ");
    char *point = strsep(&line, " ");
    if (!point)
        return false;
    *out = (mount){.top = unescape(top), .point = unescape(point)};
    return true;
}

/* The part of `path` below `top`, or NULL if it lies elsewhere. */
static const char *below(const char *top, const char *path)
{
    size_t length = strcmp(top, "/") == 0 ? 0 : strlen(top);
    if (strncmp(path, top, length) != 0 || (path[length] != '/' && path[length] != '\0'))
        return NULL;
    /* Seen from a cgroup namespace, a group outside it begins with "/..". */
    const char *rest = path + length;
    return strcmp(rest, "/..") == 0 || strncmp(rest, "/../", 4) == 0 ? NULL : rest;
}

bool ifp_cgroup_find(const char *root, int pid, const char *controller, ifp_cgroup *out)
{
    ifp_text memberships = {0};
    ifp_text mounts = {0};
    char name[32] = "proc/self/cgroup";
    if (pid)
        snprintf(name, sizeof name, "proc/%d/cgroup", pid);
    ifp_read_system_file(root, name, &memberships);
    ifp_read_system_file(root, "proc/self/mountinfo", &mounts);

    ifp_cgroup group = {0};
    const char *path = find_membership(memberships.data, controller, &group.version);
    for (char *lines = mounts.data; path && lines;) {
        mount found;
        if (!parse_mount(strsep(&lines, "\n"), controller, group.version, &found))
            continue;
        const char *rest = below(found.top, path);
        if (!rest)
            continue;
        /* The last match stands, since a later mount hides an earlier one at the same point. */
        ifp_text_clear(&group.folder);
        ifp_text_printf(&group.folder, "%s%s", root, found.point);
        group.mount_length = group.folder.length;
        ifp_text_puts(&group.folder, rest);
    }
    ifp_text_release(&memberships);
    ifp_text_release(&mounts);
    if (group.folder.length == 0 || group.folder.failed) {
        ifp_text_release(&group.folder);
        return false;
    }
    *out = group;
    return true;
}

bool ifp_cgroup_ascend(ifp_cgroup *group)
{
    char *slash = strrchr(group->folder.data + group->mount_length, '/');
    if (!slash)
        return false;
    *slash = '\0';
    group->folder.length = (size_t)(slash - group->folder.data);
    return true;
}
