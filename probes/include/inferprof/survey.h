/* What this machine is, and what can be measured on it. */
#ifndef INFERPROF_SURVEY_H
#define INFERPROF_SURVEY_H

#include <inferprof/profile.h>

/**
 * Tries each facility, and gives a profile with one node and no run. The caller's own `more` rows
 * follow the facilities; their text is not copied. Release *out with ifp_profile_free().
 */
ifp_status ifp_survey_machine(const ifp_facility_row *more, size_t more_count, ifp_profile **out,
                              ifp_error *err);

#endif
