#include "papi_query.h"

#include <stdio.h>

void ifp_papi_answer(papi_query *query)
{
    snprintf(
        query->survey.reason, sizeof query->survey.reason,
        "This inferprof was built without PAPI's header. Install libpapi-dev, and build again.");
}
