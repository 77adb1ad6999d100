/* Names for what we write, which take nothing of the user's. They are NULL if memory runs out. */
#ifndef WORKFLOWS_OUTPUT_NAMES_H
#define WORKFLOWS_OUTPUT_NAMES_H

#include <inferprof/launch.h>

/** In the current folder. */
const char *ifp_new_profile_name(ifp_arena *names);
const char *ifp_html_name_beside(ifp_arena *names, const char *profile_path);

/** Makes a private folder in $TMPDIR or /tmp, which the caller removes. `names` owns *out. */
ifp_status ifp_make_scratch_folder(ifp_arena *names, const char **out, ifp_error *err);

#endif
